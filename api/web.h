/* The pages of web/, which are compiled in. They need no sign-in, and hold no data. */
#pragma once

#include "api/transport/request.h"

/* Replies if `path` is one of them. */
HD_WAITS bool hd_web_serve(HdRequest *request, const char *path);
