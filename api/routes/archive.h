/* The handlers that stream a snapshot's archive out and in. */
#pragma once

#include "api/route.h"

HD_WAITS json_t *hd_archive_export_handler(HdContext *context, GError **error);
HD_WAITS json_t *hd_archive_import_handler(HdContext *context, GError **error);
