#include "desktop/input/key_guard.h"

#include "common/file.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "desktop/input/events.h"
#include "desktop/input/key_guard/wire.h"
#include "desktop/keeper/keeper.h"
#include "desktop/machine/private.h"
#include "keys_resources.h"
#include "streaming/program.h"

#include <fcntl.h>
#include <sys/socket.h>

#define PROGRAM "hotdesk-keys"

enum {
    RELEASES_AT_ONCE = 8, /* half of a USB keyboard's queue */
};

struct HdKeyGuard {
    int socket;
    HdLock starting;
};

HdKeyGuard *hd_key_guard_new(void) {
    HdKeyGuard *guard = g_new(HdKeyGuard, 1);
    *guard = (HdKeyGuard){.socket = -1};
    return guard;
}

static void reap(GPid pid, int status, void *data) {
    g_warning(PROGRAM " has ended; the next key that is held down starts another");
}

static HD_WAITS bool start(HdKeyGuard *guard, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        return hd_fail_errno(error, "cannot make a pair of sockets");
    }
    hd_autofd int ours = ends[0], theirs = ends[1];
    hd_autofd int output = hd_file_open("/dev/null", O_WRONLY, error);
    hd_autofd int program =
        output < 0 ? -1 : hd_program_open(hd_keys_get_resource(), "/hotdesk/keys/" PROGRAM, error);
    const int fds[] = {theirs, program};
    HdProcessSpec spec = {HD_STRINGS("/proc/self/fd/4", PROGRAM),
                          fds,
                          G_N_ELEMENTS(fds),
                          output,
                          .outlives_caller = true,
                          .confine = HD_CONFINE_FULLY};
    pid_t pid = program < 0 ? -1 : hd_process_start(&spec, error);
    if (pid < 0) {
        return false;
    }
    if (!hd_keeper_is_attached()) {
        g_child_watch_add(pid, reap, NULL);
    }
    hd_fd_close(&guard->socket);
    guard->socket = g_steal_fd(&ours);
    return true;
}

static json_t *input_arguments(const HdMachine *machine, const HdInputEvent *events, size_t count,
                               GError **error) {
    json_t *list = hd_input_events_to_json(events, count, error);
    /* The USB devices are those of the display; without its name, the PS/2 mouse could be hit. */
    const char *display = machine->hardware.profile == HD_PROFILE_COMPATIBLE ? "screen" : NULL;
    return list ? json_pack("{s:o, s:s*}", "events", list, "device", display) : NULL;
}

static void add_releases(GString *message, const HdMachine *machine, HdInputType type) {
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(HdInputEvent));
    for (int code = 0; code < (int)G_N_ELEMENTS(machine->held.is_down[type]); code++) {
        if (machine->held.is_down[type][code]) {
            g_array_append_vals(events, &(HdInputEvent){type, code, false}, 1);
        }
    }
    for (guint i = 0; i < events->len; i += RELEASES_AT_ONCE) {
        g_autoptr(json_t) command =
            json_pack("{s:s, s:s, s:o}", "execute", "input-send-event", "id",
                      HD_KEY_GUARD_COMMAND_ID, "arguments",
                      input_arguments(machine, &g_array_index(events, HdInputEvent, i),
                                      MIN(events->len - i, RELEASES_AT_ONCE), NULL));
        g_autofree char *line = hd_json_dump(command);
        g_string_append_printf(message, "\n%s", line);
    }
}

static bool tell(const HdKeyGuard *guard, const HdMachine *machine) {
    g_autoptr(GString) message = g_string_new(machine->id.text);
    size_t id_bytes = message->len;
    add_releases(message, machine, HD_INPUT_BUTTON); /* first, as a drop must still see its Ctrl */
    add_releases(message, machine, HD_INPUT_KEY);
    int monitor = message->len > id_bytes ? hd_channel_fd(machine->monitor) : -1;
    return hd_socket_send_with_fd(guard->socket, message->str, message->len, monitor) >= 0;
}

/* Input goes on without a guard. One that has stopped reading is replaced, as one that died is. */
static HD_WAITS void set_held(HdMachine *machine, const HdHeld *held) {
    HdKeyGuard *guard = machine->host->key_guard;
    if (!guard || memcmp(&machine->held, held, sizeof *held) == 0) {
        return;
    }
    machine->held = *held;
    g_autoptr(HdLock) starting = hd_lock_acquire(&guard->starting);
    g_autoptr(GError) failure = NULL;
    if (!tell(guard, machine) && start(guard, &failure)) {
        tell(guard, machine);
    }
    if (failure) {
        g_warning("a key that is down when the service dies will stay down: %s", failure->message);
    }
}

HD_WAITS bool hd_key_guard_send(HdMachine *machine, const HdInputEvent *events, size_t count,
                                GError **error) {
    json_t *arguments = input_arguments(machine, events, count, error);
    if (!arguments) {
        return false;
    }
    HdHeld meanwhile = machine->held, after = machine->held;
    for (const HdInputEvent *event = events; event < events + count; event++) {
        if (event->type != HD_INPUT_MOVE) {
            after.is_down[event->type][event->code] = event->down;
            meanwhile.is_down[event->type][event->code] =
                event->down || machine->held.is_down[event->type][event->code];
        }
    }
    set_held(machine, &meanwhile);
    if (!hd_machine_tell(machine, "input-send-event", arguments, error)) {
        return false;
    }
    set_held(machine, &after);
    return true;
}
