/* Helper programs that are compiled into the service. */
#pragma once

#include "common/error.h"

#include <gio/gio.h>

/* Each gives a descriptor from which its program can be run; -1 on failure. */
int hd_program_open(GResource *resource, const char *path, GError **error);
int hd_rfb_open_program(GError **error);
