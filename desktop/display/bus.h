/* D-Bus to one peer, with no daemon between, as tasks can wait for it. */
#pragma once

#include <gio/gio.h>

#define HD_BUS_TIMEOUT_MS 10000

/* Task only. Takes `fd`. Errors here are GIO's. */
GDBusConnection *hd_bus_connect(int fd, GDBusConnectionFlags flags, GError **error);
void hd_bus_disconnect(GDBusConnection *connection);

/* Task only. Takes `arguments` if it is floating. That and `reply_type` may be NULL. */
GVariant *hd_bus_call(GDBusConnection *connection, const char *path, const char *interface,
                      const char *method, GVariant *arguments, const GVariantType *reply_type,
                      GError **error);
