/* The bytes that a guest, or QEMU, sends down a channel while a call waits. */
#include "common/task.h"
#include "desktop/machine/channel.h"
#include "tests/fuzz/support.h"

#include <sys/socket.h>

static void on_event(const json_t *message, void *data) {
    g_assert(json_is_object(message));
}

static HD_WAITS void call(void *input) {
    static const HdChannelPeer peer = {"the guest", HD_ERROR_GUEST_UNAVAILABLE, 200, "\xff", 0,
                                       200};
    int ends[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    hd_autofd int guest = ends[1];
    send(guest, DATA_AND_SIZE(input), 0);
    shutdown(guest, SHUT_WR);
    HdChannel *channel = hd_channel_new(ends[0], &peer, on_event, NULL);
    GError *error = NULL;
    g_autoptr(json_t) reply = hd_channel_call(channel, json_object(), -1, 60000, &error);
    check_outcome(reply != NULL, &error);
    hd_channel_free(channel);
}

void fuzz(GBytes *input) {
    hd_task_run(call, input);
}
