/* Calls to the programs in the guest. */
#include "desktop/machine/private.h"

#include "desktop/machine/inhibit.h"
#include "desktop/machine/serial.h"

HD_WAITS json_t *hd_machine_call_port(HdMachine *machine, HdPort *port, json_t *request,
                                      int64_t timeout_ms, GError **error) {
    if (!hd_machine_check_uninhibited(machine, error)) {
        json_decref(request);
        return NULL;
    }
    if (!port->open) {
        json_decref(request);
        hd_error_set(error, HD_ERROR_GUEST_UNAVAILABLE,
                     "this needs %s, which is not running in the guest: %s",
                     port == &machine->qga    ? "qemu-guest-agent"
                     : port == &machine->data ? "hotdesk-data"
                                              : "hotdesk-guest",
                     machine->hardware.profile == HD_PROFILE_COMPATIBLE
                         ? "unless the guest is still starting, it lacks that program, and trying "
                           "again will not help"
                         : "it may be starting, so wait and try again");
        return NULL;
    }
    HdChannel *channel = hd_port_channel(port);
    json_t *reply = hd_channel_call(channel, request, -1, timeout_ms, error);
    machine->lock_doubts++;
    if (!reply && hd_channel_is_closed(channel)) {
        g_clear_error(error);
        hd_machine_fail_with_fate(machine, error);
    } else if (!reply && machine->inhibition) {
        g_clear_error(error);
        hd_machine_check_uninhibited(machine, error);
    } else if (!reply && port->open == HD_WIRE_SERIAL) {
        hd_serial_read(machine, NULL); /* the program may have been killed */
    }
    return reply;
}

int64_t hd_machine_arrived_bytes(const HdMachine *machine) {
    const HdChannel *channels[] = {machine->qga.channel, machine->guest.channel,
                                   machine->data.channel};
    int64_t sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(channels); i++) {
        sum += channels[i] ? hd_channel_arrived_bytes(channels[i]) : 0;
    }
    return sum;
}
