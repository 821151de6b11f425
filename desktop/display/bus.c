#include "desktop/display/bus.h"

#include "common/task.h"

#include <unistd.h>

/* Lets a task wait for one of GIO's asynchronous calls. */
typedef struct {
    GAsyncResult *result;
    HdCondition done;
} Pending;

static void on_done(GObject *source, GAsyncResult *result, void *data) {
    Pending *pending = data;
    pending->result = g_object_ref(result);
    hd_condition_notify(&pending->done);
}

static HD_WAITS GAsyncResult *await(Pending *pending) {
    while (!pending->result) {
        hd_condition_wait(&pending->done, HD_NO_DEADLINE);
    }
    return pending->result;
}

HD_WAITS GDBusConnection *hd_bus_connect(int fd, GDBusConnectionFlags flags, GError **error) {
    g_autoptr(GSocket) socket = g_socket_new_from_fd(fd, error);
    if (!socket) {
        close(fd);
        return NULL;
    }
    g_autoptr(GSocketConnection) stream = g_socket_connection_factory_create_connection(socket);
    g_autoptr(GCancellable) cancel = g_cancellable_new();
    Pending pending = {0};
    /* In a user namespace QEMU may not know our user's number. The g_dbus_connection_new of
     * GLib 2.74 refuses the flag for that, though the connection takes it. */
    flags |=
        G_DBUS_CONNECTION_FLAGS_AUTHENTICATION_CLIENT | G_DBUS_CONNECTION_FLAGS_CROSS_NAMESPACE;
    g_async_initable_new_async(G_TYPE_DBUS_CONNECTION, G_PRIORITY_DEFAULT, cancel, on_done,
                               &pending, "stream", stream, "flags", flags, NULL);
    if (!hd_condition_wait(&pending.done, hd_deadline_after_ms(HD_BUS_TIMEOUT_MS))) {
        g_cancellable_cancel(cancel);
    }
    g_autoptr(GAsyncResult) result = await(&pending);
    return g_dbus_connection_new_finish(result, error);
}

void hd_bus_disconnect(GDBusConnection *connection) {
    g_dbus_connection_close(connection, NULL, NULL, NULL);
    g_object_unref(connection);
}

HD_WAITS GVariant *hd_bus_call(GDBusConnection *connection, const char *path, const char *interface,
                               const char *method, GVariant *arguments,
                               const GVariantType *reply_type, GError **error) {
    Pending pending = {0};
    g_dbus_connection_call(connection, NULL, path, interface, method, arguments, reply_type,
                           G_DBUS_CALL_FLAGS_NONE, HD_BUS_TIMEOUT_MS, NULL, on_done, &pending);
    g_autoptr(GAsyncResult) result = await(&pending);
    return g_dbus_connection_call_finish(connection, result, error);
}
