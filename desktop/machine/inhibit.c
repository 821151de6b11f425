#include "desktop/machine/inhibit.h"

#include "desktop/machine/private.h"

static HD_WAITS void pause_machine(void *data) {
    g_autoptr(HdMachine) machine = data;
    if (machine->inhibition) {
        hd_machine_tell(machine, "stop", NULL, NULL);
    }
}

void hd_machine_inhibit(HdMachine *machine, const GError *reason) {
    if (!machine->inhibition) {
        hd_task_start(pause_machine, hd_machine_ref(machine));
        hd_channel_interrupt(machine->qga.channel);
        hd_channel_interrupt(machine->guest.channel);
        if (machine->data.channel) {
            hd_channel_interrupt(machine->data.channel);
        }
    }
    g_clear_error(&machine->inhibition);
    machine->inhibition = g_error_copy(reason);
}

void hd_machine_uninhibit(HdMachine *machine) {
    g_clear_error(&machine->inhibition);
}

bool hd_machine_check_uninhibited(const HdMachine *machine, GError **error) {
    if (machine->inhibition) {
        g_propagate_error(error, g_error_copy(machine->inhibition));
    }
    return !machine->inhibition;
}
