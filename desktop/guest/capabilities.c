#include "desktop/guest/capabilities.h"

#include "desktop/guest/qga.h"
#include "desktop/machine/private.h"

enum {
    PATIENCE_MS = 2000,
    OF_AGENT = HD_CAN_EXEC | HD_CAN_FILES,
    OF_DATA = OF_AGENT | HD_CAN_PORTS,
    /* A guest program that lists no capabilities has these. */
    OF_PROTOCOL_1 = HD_CAN_CLIPBOARD | HD_CAN_WINDOWS | HD_CAN_UNICODE,
};

static const struct {
    HdCapability capability;
    const char *name;
    const char *agent_commands[6]; /* that it needs; none if it is the guest program's */
} table[] = {
    {HD_CAN_EXEC, "exec", {"guest-exec", "guest-exec-status"}},
    {HD_CAN_FILES,
     "files",
     {"guest-file-open", "guest-file-read", "guest-file-write", "guest-file-seek",
      "guest-file-close"}},
    {HD_CAN_CLIPBOARD, "clipboard"},
    {HD_CAN_WINDOWS, "windows"},
    {HD_CAN_UNICODE, "unicode"},
    {HD_CAN_ELEMENTS, "elements"},
    {HD_CAN_PORTS, "ports"},
};

static bool is_enabled(const json_t *info, const char *name) {
    size_t i;
    const json_t *command;
    json_array_foreach (json_object_get(info, "supported_commands"), i, command) {
        if (g_strcmp0(json_string_value(json_object_get(command, "name")), name) == 0) {
            return json_is_true(json_object_get(command, "enabled"));
        }
    }
    return false;
}

int hd_capabilities_from_info(const json_t *info) {
    int found = OF_AGENT;
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        for (const char *const *name = table[i].agent_commands; *name; name++) {
            found &= is_enabled(info, *name) ? ~0 : ~(int)table[i].capability;
        }
    }
    return found;
}

int hd_capabilities_from_hello(const json_t *hello) {
    const json_t *names = json_object_get(hello, "capabilities");
    if (!names) {
        return json_integer_value(json_object_get(hello, "version")) == 1 ? OF_PROTOCOL_1 : 0;
    }
    int found = 0;
    size_t index;
    const json_t *name;
    json_array_foreach (names, index, name) {
        for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
            found |= g_strcmp0(json_string_value(name), table[i].name) ? 0 : table[i].capability;
        }
    }
    return found & ~OF_DATA;
}

static int of_port(const HdPort *port, int stock) {
    return !port->open ? 0 : port->has_answered ? port->capabilities : stock;
}

int hd_capabilities_of(const HdMachine *machine) {
    /* Our images gained elements in the same release as the data port. */
    bool is_recent = machine->hardware.profile == HD_PROFILE_VIRTIO && machine->data.channel;
    /* Only the program for Windows uses the serial ports. */
    bool is_windows = machine->guest.open == HD_WIRE_SERIAL;
    int stock = OF_PROTOCOL_1 | (is_recent || is_windows ? HD_CAN_ELEMENTS : 0) |
                (is_windows ? HD_RUNS_WINDOWS : HD_RUNS_LINUX);
    return of_port(&machine->qga, OF_AGENT) | of_port(&machine->data, OF_DATA) |
           (machine->x.is_lost ? 0 : of_port(&machine->guest, stock));
}

int hd_capabilities_presumed(HdProfile profile) {
    return profile == HD_PROFILE_VIRTIO ? OF_AGENT | OF_PROTOCOL_1 : 0;
}

static void note_answer(HdMachine *machine, HdPort *port, bool has_answered, int capabilities) {
    port->has_answered = has_answered;
    port->capabilities = capabilities;
    port->awaited_until_us = 0;
    hd_condition_notify(&machine->changed);
}

static HD_WAITS void ask_agent(void *data) {
    g_autoptr(HdMachine) machine = data;
    g_autoptr(json_t) info = hd_qga_ask(machine, "guest-info", NULL, NULL);
    HdOs os = info && machine->hardware.profile == HD_PROFILE_COMPATIBLE ? hd_qga_ask_os(machine)
                                                                         : HD_OS_UNKNOWN;
    note_answer(machine, &machine->qga, info != NULL,
                hd_capabilities_from_info(info) | (os == HD_OS_LINUX ? HD_RUNS_LINUX : 0) |
                    (os == HD_OS_WINDOWS ? HD_RUNS_WINDOWS : 0));
}

/* From then on, the watch tells when X has gone, and the program's capabilities with it. */
static HD_WAITS void ask_program(void *data) {
    g_autoptr(HdMachine) machine = data;
    g_autoptr(json_t) hello = hd_x_greet(machine, NULL);
    bool is_windows = g_strcmp0(json_string_value(json_object_get(hello, "os")), "windows") == 0;
    note_answer(machine, &machine->guest, hello != NULL,
                hd_capabilities_from_hello(hello) | (is_windows ? HD_RUNS_WINDOWS : HD_RUNS_LINUX));
    hd_x_follow_soon(machine);
}

static void ask(HdMachine *machine, HdPort *port, HdTaskFunc question) {
    if (port->open && !port->has_answered && !port->awaited_until_us) {
        port->awaited_until_us = hd_deadline_after_ms(PATIENCE_MS);
        hd_task_start(question, hd_machine_ref(machine));
    }
}

void hd_capabilities_ask_soon(HdMachine *machine) {
    if (machine->listener && machine->hardware.profile == HD_PROFILE_COMPATIBLE) {
        ask(machine, &machine->qga, ask_agent);
    }
}

HD_WAITS void hd_capabilities_ask(HdMachine *machine) {
    g_autoptr(HdMachine) held = hd_machine_ref(machine);
    ask(held, &held->qga, ask_agent);
    ask(held, &held->guest, ask_program);
    if (held->x.is_lost) {
        hd_x_follow_soon(held);
    }
    int64_t deadline_us;
    while ((deadline_us = MAX(held->qga.awaited_until_us, held->guest.awaited_until_us)) >
           g_get_monotonic_time()) {
        hd_condition_wait(&held->changed, deadline_us);
    }
}

json_t *hd_capabilities_to_json(int capabilities) {
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (capabilities & table[i].capability) {
            json_array_append_new(names, json_string(table[i].name));
        }
    }
    return names;
}

json_t *hd_capabilities_os_to_json(int capabilities, HdProfile profile) {
    return capabilities & HD_RUNS_WINDOWS                                 ? json_string("windows")
           : capabilities & HD_RUNS_LINUX || profile == HD_PROFILE_VIRTIO ? json_string("linux")
                                                                          : json_null();
}
