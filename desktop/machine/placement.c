/* Moving a machine into its control group. */
#include "desktop/machine/private.h"

#include "desktop/host/cgroup.h"
#include "desktop/machine/tpm.h"

typedef struct {
    const HdMachine *machine;
    GError *failure;
} Placement;

static void move(void *data) {
    Placement *placement = data;
    const HdMachine *machine = placement->machine;
    if (hd_cgroup_place(machine->host->cgroup, machine->cgroup, machine->pid, &machine->hardware,
                        &placement->failure) &&
        hd_tpm_pid(machine) > 0) {
        hd_cgroup_join(machine->cgroup, hd_tpm_pid(machine), NULL);
    }
}

/* Once it has ended, its process id may be another's. */
static HD_WAITS void place(void *data) {
    g_autoptr(HdMachine) machine = data;
    Placement placement = {machine};
    if (!machine->ending && !machine->fate) {
        hd_task_offload(move, &placement);
    }
    g_autoptr(GError) failure = placement.failure;
    if (failure && !machine->ending && !machine->fate) {
        g_warning("%s has no control group: %s", machine->id.text, failure->message);
    }
}

void hd_machine_place_soon(HdMachine *machine, const char *identity_id) {
    if (machine->host->cgroup && !machine->cgroup) {
        machine->cgroup = hd_cgroup_path(machine->host->cgroup, identity_id, machine->id.text);
        hd_task_start(place, hd_machine_ref(machine));
    }
}
