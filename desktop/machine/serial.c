#include "desktop/machine/serial.h"

#include "common/file.h"
#include "desktop/guest/data.h"
#include "desktop/host/socket.h"

enum {
    MAX_LINE_BYTES = 9 << 20,
    MAX_PAYLOAD_BYTES = 10 << 20,
    COM2_LINE_CONTROL = 0x2fb,
    COM2_MODEM_CONTROL = 0x2fc,
    FORMAT_BITS = 0x0f,
    EIGHT_BITS_TWO_STOP_BITS = 0x07, /* which no console or modem uses */
    DATA_TERMINAL_READY = 0x01,
};

static const HdChannelPeer control_peer = {"the guest program", HD_ERROR_GUEST_UNAVAILABLE,
                                           MAX_LINE_BYTES, "\n", .is_slow = true};
static const HdChannelPeer data_peer = {
    "the guest program", HD_ERROR_GUEST_UNAVAILABLE, MAX_LINE_BYTES, "#\n",
    HD_DATA_PIECE_BYTES, MAX_PAYLOAD_BYTES,          .is_slow = true};

void hd_serial_set_open(HdMachine *machine, bool open) {
    if (machine->guest.serial) {
        hd_port_set_open(machine, &machine->guest, HD_WIRE_SERIAL, open);
        hd_port_set_open(machine, &machine->data, HD_WIRE_SERIAL, open);
    }
}

/* Only the control port is believed, since a file's bytes may pass for a line on the other. */
static void on_event(const json_t *message, void *machine) {
    const char *event = json_string_value(json_object_get(message, "event"));
    if (g_strcmp0(event, "opened") == 0 || g_strcmp0(event, "closed") == 0) {
        hd_serial_set_open(machine, false); /* fails the calls to the program before it */
        hd_serial_set_open(machine, g_str_equal(event, "opened"));
    }
}

/* The machine starts with nothing behind the port, and each service gives it a new socket. */
static HD_WAITS HdChannel *connect_port(HdMachine *machine, const char *name,
                                        const HdChannelPeer *peer, HdChannelEvent listener,
                                        GError **error) {
    hd_autofd int ours = -1, theirs = -1;
    if (!hd_socket_pair(&ours, &theirs, error) ||
        !hd_machine_pass_fd(machine, name, theirs, error) ||
        !hd_machine_tell(machine, "chardev-change",
                         json_pack("{s:s, s:{s:s, s:{s:b, s:{s:s, s:{s:s}}}}}", "id", name,
                                   "backend", "type", "socket", "data", "server", false, "addr",
                                   "type", "fd", "data", "str", name),
                         error)) {
        return NULL;
    }
    return hd_channel_new(g_steal_fd(&ours), peer, listener, machine);
}

HD_WAITS bool hd_serial_connect(HdMachine *machine, GError **error) {
    if (machine->hardware.profile != HD_PROFILE_COMPATIBLE ||
        machine->hardware.devices_version < 2) {
        return true;
    }
    machine->data.serial = connect_port(machine, "com3", &data_peer, NULL, error);
    if (machine->data.serial) {
        machine->guest.serial = connect_port(machine, "com2", &control_peer, on_event, error);
    }
    return machine->guest.serial && hd_serial_read(machine, error);
}

/* Only the human monitor reads a register. It answers like "portb[0x02fb] = 0x07". */
static HD_WAITS bool read_register(HdMachine *machine, int address, int *value, GError **error) {
    g_autoptr(json_t) answer = hd_machine_ask(
        machine, "human-monitor-command",
        json_pack("{s:o}", "command-line", json_sprintf("i /b %d", address)), -1, error);
    const char *sign = json_is_string(answer) ? strchr(json_string_value(answer), '=') : NULL;
    *value = sign ? (int)g_ascii_strtoull(sign + 1, NULL, 16) : 0;
    return answer != NULL;
}

HD_WAITS bool hd_serial_read(HdMachine *machine, GError **error) {
    int line = 0, modem = 0;
    if (machine->guest.serial && !(read_register(machine, COM2_LINE_CONTROL, &line, error) &&
                                   read_register(machine, COM2_MODEM_CONTROL, &modem, error))) {
        return false;
    }
    hd_serial_set_open(machine, (line & FORMAT_BITS) == EIGHT_BITS_TWO_STOP_BITS &&
                                    modem & DATA_TERMINAL_READY);
    return true;
}
