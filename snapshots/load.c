#include "snapshots/load.h"

#include "common/file.h"
#include "desktop/machine/disk.h"
#include "desktop/machine/migration.h"
#include "snapshots/template_start.h"
#include "snapshots/wire.h"

#include <sys/socket.h>

typedef struct {
    const HdBase *base;
    HdSaved saved;
    int fd;
    HdWireWriter *writer;
    GError *failure;
} Load;

HD_WAITS HdMachine *hd_load_prepare(const HdMachineHost *host, const HdBase *base,
                                    const HdHardware *hardware, GError **error) {
    g_autoptr(HdMachine) machine = hd_template_start_machine(host, base, hardware, NULL, error);
    g_autoptr(HdVolume) bottom = hd_volume_new(base->template, NULL, NULL);
    g_autoptr(GPtrArray) paths = hd_volume_paths(bottom);
    if (machine &&
        !(hd_disk_preopen(machine, paths, error) && hd_migration_start_in(machine, error))) {
        hd_machine_end(machine);
        return NULL;
    }
    return g_steal_pointer(&machine);
}

static void send_pages(void *data) {
    Load *load = data;
    const HdState *state = load->saved.state ? load->saved.state : load->base->template->state;
    load->writer = hd_wire_writer_new(load->fd, state, &load->failure);
    if (load->writer && hd_base_visit_difference(load->base, load->saved, hd_wire_write_page,
                                                 load->writer, &load->failure)) {
        hd_wire_writer_end_memory(load->writer, &load->failure);
    }
}

static void send_devices(void *data) {
    Load *load = data;
    hd_wire_writer_finish(load->writer, &load->failure);
}

/* Memory needs no disk, so the two go in side by side. The devices need both. */
HD_WAITS bool hd_load(HdMachine *machine, const HdBase *base, const HdState *state,
                      const HdVolume *volume, GError **error) {
    hd_autofd int fd = hd_migration_take_socket(machine);
    Load load = {base, {state, volume->directory}, fd};
    HdWork *sending = hd_work_start(send_pages, &load);
    bool attached = hd_volume_check(volume, error) && hd_volume_attach(volume, machine, error);
    if (!attached) {
        shutdown(fd, SHUT_RDWR);
    }
    hd_work_finish(sending);
    if (attached && !load.failure) {
        hd_task_offload(send_devices, &load);
    }
    g_clear_pointer(&load.writer, hd_wire_writer_free);
    g_autoptr(GError) failure = load.failure;
    shutdown(fd, SHUT_WR);
    /* If QEMU stopped reading, it is QEMU that knows why. */
    if (attached && failure && !hd_error_is(failure, HD_ERROR_MACHINE_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return attached && hd_migration_finish_in(machine, error);
}
