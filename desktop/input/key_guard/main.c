/* hotdesk-keys: when the service has gone, releases the keys and buttons that it held down. */
#include "desktop/input/key_guard/wire.h"

#include <glib.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Long enough for a guest to fetch one command's events from a USB keyboard. */
    ROUND_US = 80000,
    /* The next service cannot reach a monitor before this program has left it. */
    PATIENCE_US = 10 * G_USEC_PER_SEC,
};

typedef struct {
    int monitor;
    GStrv lines;
    size_t sent;
    bool awaits_reply;
} Machine;

static void machine_free(void *data) {
    Machine *machine = data;
    close(machine->monitor);
    g_strfreev(machine->lines);
    g_free(machine);
}

static gboolean has_ended(void *id, void *value, void *data) {
    const Machine *machine = value;
    return poll(&(struct pollfd){machine->monitor, 0}, 1, 0) > 0;
}

static bool receive(GHashTable *machines) {
    char text[HD_KEY_GUARD_MAX_BYTES + 1];
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = {0}};
    struct iovec part = {text, HD_KEY_GUARD_MAX_BYTES};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(HD_KEY_GUARD_FD, &message, 0);
    if (size <= 0) {
        return false;
    }
    text[size] = '\0';
    g_hash_table_foreach_remove(machines, has_ended, NULL);
    if (message.msg_controllen == 0) {
        g_hash_table_remove(machines, text);
        return true;
    }
    Machine *machine = g_new(Machine, 1);
    *machine = (Machine){.lines = g_strsplit(text, "\n", -1), .sent = 1};
    memcpy(&machine->monitor, CMSG_DATA(&control.header), sizeof machine->monitor);
    g_hash_table_replace(machines, machine->lines[0], machine);
    return true;
}

/* Sends the next command once the last has its reply, and says whether the machine is done. */
static gboolean release_more(void *id, void *value, void *data) {
    Machine *machine = value;
    char reply[HD_KEY_GUARD_MAX_BYTES];
    ssize_t size = recv(machine->monitor, reply, sizeof reply, MSG_DONTWAIT);
    if (size > 0 && memchr(reply, *HD_KEY_GUARD_COMMAND_ID, (size_t)size)) {
        machine->awaits_reply = false;
    }
    if (machine->awaits_reply) {
        return size == 0;
    }
    if (!machine->lines[machine->sent]) {
        return TRUE;
    }
    /* The first byte makes QEMU drop a command that the service had only begun. */
    g_autofree char *command = g_strconcat("\xff", machine->lines[machine->sent++], "\n", NULL);
    machine->awaits_reply = true;
    return send(machine->monitor, command, strlen(command), MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
}

int main(void) {
    g_autoptr(GHashTable) machines =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, machine_free);
    while (receive(machines)) {
    }
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (g_hash_table_size(machines) > 0 && g_get_monotonic_time() < deadline_us) {
        g_hash_table_foreach_remove(machines, release_more, NULL);
        g_usleep(ROUND_US);
    }
    return 0;
}
