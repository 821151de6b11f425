#include "desktop/hold.h"

#include "desktop/machine_private.h"

static void pause_machine(void *data) {
    g_autoptr(HdMachine) machine = data;
    if (machine->hold) {
        hd_machine_tell(machine, "stop", NULL, NULL);
    }
}

void hd_machine_hold(HdMachine *machine, const GError *reason) {
    if (!machine->hold) {
        hd_task_start(pause_machine, hd_machine_ref(machine));
        hd_channel_interrupt(machine->agent.channel);
        hd_channel_interrupt(machine->guest.channel);
    }
    g_clear_error(&machine->hold);
    machine->hold = g_error_copy(reason);
}

void hd_machine_let_go(HdMachine *machine) {
    g_clear_error(&machine->hold);
}

bool hd_machine_check_hold(const HdMachine *machine, GError **error) {
    if (machine->hold) {
        g_propagate_error(error, g_error_copy(machine->hold));
    }
    return !machine->hold;
}
