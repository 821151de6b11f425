/* D-Bus to one peer, with no daemon between, as tasks can wait for it. */
#pragma once

#include "common/task.h"

#include <gio/gio.h>

#define HD_BUS_TIMEOUT_MS 10000

/* Takes `fd`. Errors here are GIO's. */
HD_WAITS GDBusConnection *hd_bus_connect(int fd, GDBusConnectionFlags flags, GError **error);
void hd_bus_disconnect(GDBusConnection *connection);

/* Takes `arguments` if it is floating. That and `reply_type` may be NULL. */
HD_WAITS GVariant *hd_bus_call(GDBusConnection *connection, const char *path, const char *interface,
                               const char *method, GVariant *arguments,
                               const GVariantType *reply_type, GError **error);
