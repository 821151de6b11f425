/* A machine's life: starting, connecting to it, and its end. */
#include "desktop/machine/private.h"

#include "common/file.h"
#include "desktop/display/dump.h"
#include "desktop/guest/data.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "desktop/machine/monitor.h"
#include "desktop/machine/serial.h"
#include "desktop/machine/tpm.h"
#include "desktop/tracking/userfault.h"

#include <glib-unix.h>
#include <sys/resource.h>

enum {
    MIB = 1024 * 1024,
    DESCRIPTORS_EACH = 10, /* its process, channels, display and gateway */
    SPARE_DESCRIPTORS = 64,
};

/* Of the whole process, as the limit on descriptors is. */
static unsigned machine_count;

static const HdChannelPeer monitor_peer = {"QEMU", HD_ERROR_MACHINE_FAILED, 4 * MIB, ""};
static const HdChannelPeer qga_peer = {"the guest agent", HD_ERROR_GUEST_UNAVAILABLE, 24 * MIB,
                                       "\xff"};
static const HdChannelPeer guest_peer = {"the guest program", HD_ERROR_GUEST_UNAVAILABLE, 16 * MIB,
                                         "\n"};
static const HdChannelPeer data_peer = {"the guest's data program",
                                        HD_ERROR_GUEST_UNAVAILABLE,
                                        8 * MIB,
                                        "#\n",
                                        HD_DATA_PIECE_BYTES,
                                        10 * MIB};

static HdMachine *machine_new(const HdMachineHost *host, HdId id, const HdHardware *hardware) {
    HdMachine *machine = g_rc_box_new0(HdMachine);
    machine_count++;
    machine->host = host;
    machine->id = id;
    machine->hardware = *hardware;
    machine->directory = g_build_filename(host->directory, id.text, NULL);
    machine->log_path = g_build_filename(machine->directory, "qemu.log", NULL);
    machine->process_fd = -1;
    machine->incoming_fd = -1;
    machine->cpu_threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    machine->disk_nodes = g_ptr_array_new_with_free_func(g_free);
    return machine;
}

static void machine_clear(void *data) {
    HdMachine *machine = data;
    g_clear_handle_id(&machine->process_watch, g_source_remove);
    g_clear_pointer(&machine->display, hd_display_free);
    g_clear_pointer(&machine->monitor, hd_channel_free);
    g_clear_pointer(&machine->qga.channel, hd_channel_free);
    g_clear_pointer(&machine->guest.channel, hd_channel_free);
    g_clear_pointer(&machine->data.channel, hd_channel_free);
    g_clear_pointer(&machine->tpm, hd_tpm_free);
    g_clear_pointer(&machine->guest.serial, hd_channel_free);
    g_clear_pointer(&machine->data.serial, hd_channel_free);
    hd_fd_close(&machine->process_fd);
    hd_fd_close(&machine->incoming_fd);
    g_array_unref(machine->cpu_threads);
    g_ptr_array_unref(machine->disk_nodes);
    g_free(machine->directory);
    g_free(machine->log_path);
    g_free(machine->cgroup);
    g_clear_pointer(&machine->device_memory, g_array_unref);
    g_clear_pointer(&machine->discards, g_array_unref);
    machine_count--;
    g_free(machine->fate);
    g_clear_error(&machine->inhibition);
    g_clear_pointer(&machine->x.settings.layout, hd_layout_unref);
}

HdMachine *hd_machine_ref(HdMachine *machine) {
    return g_rc_box_acquire(machine);
}

void hd_machine_unref(HdMachine *machine) {
    g_rc_box_release_full(machine, machine_clear);
}

/* Running out of descriptors would fail the machines that run, and every caller. */
static bool check_descriptors(GError **error) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)machine_count * DESCRIPTORS_EACH + SPARE_DESCRIPTORS <= limit.rlim_cur ||
           hd_fail(error, HD_ERROR_UNAVAILABLE,
                   "the service's limit of %lu open files has no room for another machine, which "
                   "takes %d: raise the hard limit, as with LimitNOFILE or `ulimit -Hn`",
                   (unsigned long)limit.rlim_cur, DESCRIPTORS_EACH);
}

static HD_WAITS void report_exit(void *data) {
    g_autoptr(HdMachine) machine = data;
    hd_machine_learn_fate(machine);
    if (machine->listener) {
        machine->listener(HD_MACHINE_EXITED, machine->listener_data);
    }
}

static gboolean on_process_end(int fd, GIOCondition condition, void *data) {
    HdMachine *machine = data;
    machine->process_watch = 0;
    hd_task_start(report_exit, hd_machine_ref(machine));
    return G_SOURCE_REMOVE;
}

static bool watch_process(HdMachine *machine, pid_t pid, GError **error) {
    machine->pid = pid;
    machine->process_fd = pid > 0 ? hd_process_open(pid) : -1;
    if (machine->process_fd < 0) {
        return hd_fail(error, HD_ERROR_MACHINE_FAILED, "its QEMU process is gone");
    }
    machine->process_watch = g_unix_fd_add(machine->process_fd, G_IO_IN, on_process_end, machine);
    return true;
}

static HdChannel *connect_channel(HdMachine *machine, HdInherited socket, const HdChannelPeer *peer,
                                  HdChannelEvent on_event, GError **error) {
    int fd = hd_socket_connect(machine->directory, hd_command_socket_name(socket), error);
    return fd < 0 ? NULL : hd_channel_new(fd, peer, on_event, machine);
}

/* The guest program has only one event: that the locks have changed, or X has ended. */
static void on_guest_event(const json_t *message, void *machine) {
    ((HdMachine *)machine)->lock_doubts++;
    hd_x_doubt(machine);
}

static bool connect_channels(HdMachine *machine, GError **error) {
    machine->monitor =
        connect_channel(machine, HD_INHERIT_MONITOR, &monitor_peer, hd_monitor_on_event, error);
    if (machine->monitor) {
        machine->qga.channel = connect_channel(machine, HD_INHERIT_QGA, &qga_peer, NULL, error);
    }
    if (machine->qga.channel) {
        machine->guest.channel =
            connect_channel(machine, HD_INHERIT_GUEST, &guest_peer, on_guest_event, error);
    }
    if (machine->guest.channel && machine->hardware.devices_version >= 2) {
        machine->data.channel = connect_channel(machine, HD_INHERIT_DATA, &data_peer, NULL, error);
        return machine->data.channel != NULL;
    }
    return machine->guest.channel != NULL;
}

static HD_WAITS bool greet(HdMachine *machine, GError **error) {
    hd_autofd int ours = -1, theirs = -1;
    if (!hd_monitor_greet(machine, error) || !hd_serial_connect(machine, error) ||
        !hd_socket_pair(&ours, &theirs, error) ||
        !hd_machine_pass_fd(machine, "display", theirs, error) ||
        !hd_machine_tell(machine, "add_client",
                         json_pack("{s:s, s:s}", "protocol", "@dbus-display", "fdname", "display"),
                         error)) {
        return false;
    }
    hd_fd_close(&theirs);
    machine->display = hd_display_connect(g_steal_fd(&ours), error);
    return machine->display != NULL;
}

/* The channels connect before QEMU starts, so one that dies at once still tells its own story. */
static HD_WAITS bool launch(HdMachine *machine, int memory_fd, const HdFirmwareFiles *firmware,
                            bool incoming, GError **error) {
    hd_autofd int log = hd_file_open(machine->log_path, O_WRONLY | O_CREAT | O_APPEND, error);
    HdLaunch request = {machine->id.text,
                        machine->directory,
                        &machine->hardware,
                        incoming,
                        machine->host->outlives_caller,
                        .log_fd = log};
    hd_autofd int preload = log >= 0 ? hd_userfault_open_preload(error) : -1;
    bool ok = preload >= 0;
    for (HdInherited socket = 0; socket < HD_INHERIT_COUNT; socket++) {
        const char *name = hd_command_socket_name(socket);
        request.fds[socket] = ok && name ? hd_socket_listen(machine->directory, name, error) : -1;
        ok = ok && (!name || request.fds[socket] >= 0);
    }
    hd_autofd int tpm = -1;
    if (ok && machine->hardware.has_tpm) {
        tpm = hd_tpm_start(machine, firmware->tpm_state_fd, error);
        ok = tpm >= 0;
    }
    request.fds[HD_INHERIT_MEMORY] = memory_fd;
    request.fds[HD_INHERIT_PRELOAD] = preload;
    /* Every machine inherits the same count, so the memory fills the places that it does not use.
     */
    const int files[] = {firmware->firmware_fd, firmware->video_bios_fd, firmware->variables_fd};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        request.fds[HD_INHERIT_FIRMWARE + i] = files[i] >= 0 ? files[i] : memory_fd;
    }
    request.fds[HD_INHERIT_TPM] = tpm >= 0 ? tpm : memory_fd;
    HdLauncher *launcher = machine->host->launcher;
    pid_t pid =
        ok && connect_channels(machine, error) ? launcher->start(launcher, &request, error) : -1;
    for (HdInherited socket = 0; socket < HD_INHERIT_COUNT; socket++) {
        if (hd_command_socket_name(socket)) {
            hd_fd_close(&request.fds[socket]);
        }
    }
    return pid > 0 && watch_process(machine, pid, error);
}

HD_WAITS HdMachine *hd_machine_start(const HdMachineHost *host, const HdHardware *hardware,
                                     int memory_fd, const HdFirmwareFiles *firmware, bool incoming,
                                     GError **error) {
    g_autoptr(HdMachine) machine = machine_new(host, hd_id_new("mch"), hardware);
    if (!check_descriptors(error) || !hd_directory_make(machine->directory, error) ||
        !launch(machine, memory_fd, firmware, incoming, error) || !greet(machine, error)) {
        hd_machine_end(machine);
        return NULL;
    }
    return g_steal_pointer(&machine);
}

HD_WAITS HdMachine *hd_machine_adopt(const HdMachineHost *host, const char *id,
                                     const HdHardware *hardware, GError **error) {
    g_autoptr(HdMachine) machine = machine_new(host, hd_id_from(id), hardware);
    if (!check_descriptors(error) ||
        !watch_process(machine, hd_process_find(machine->log_path), error) ||
        !connect_channels(machine, error) || !greet(machine, error)) {
        return NULL;
    }
    hd_tpm_adopt(machine);
    return g_steal_pointer(&machine);
}

/* Only its QEMU holds the monitor's listening socket, and that answers even while QEMU cannot. */
bool hd_machine_is_gone(const HdMachineHost *host, const char *id) {
    g_autofree char *directory = g_build_filename(host->directory, id, NULL);
    g_autoptr(GError) failure = NULL;
    hd_autofd int fd =
        hd_socket_connect(directory, hd_command_socket_name(HD_INHERIT_MONITOR), &failure);
    return hd_error_is(failure, HD_ERROR_MACHINE_FAILED);
}

HD_WAITS GStrv hd_machine_list_open_files(const HdMachineHost *host, const char *id) {
    g_autoptr(HdMachine) machine = machine_new(host, hd_id_from(id), &(HdHardware){0});
    return hd_process_list_open_files(hd_process_find(machine->log_path));
}

HD_WAITS void hd_machine_end(HdMachine *machine) {
    hd_machine_bind(machine, NULL, NULL, NULL);
    machine->ending = true;
    g_clear_handle_id(&machine->process_watch, g_source_remove);
    HdLauncher *launcher = machine->host->launcher;
    launcher->end(launcher, machine->id.text, machine->process_fd);
    hd_machine_learn_fate(machine);
    hd_tpm_end(machine);
    hd_file_remove(machine->directory, NULL);
}

HD_WAITS void hd_machine_discard(const HdMachineHost *host, const char *id) {
    g_autoptr(HdMachine) machine = machine_new(host, hd_id_from(id), &(HdHardware){0});
    watch_process(machine, hd_process_find(machine->log_path), NULL);
    hd_tpm_adopt(machine);
    hd_machine_end(machine);
}

void hd_machine_bind(HdMachine *machine, HdScreen *screen, HdMachineListener listener, void *data) {
    machine->listener = listener;
    machine->listener_data = data;
    if (machine->display) {
        hd_display_show_on(machine->display, screen);
        hd_display_tend(machine->display, machine);
    }
}

HD_WAITS bool hd_machine_flush_screen(HdMachine *machine, GError **error) {
    if (machine->hardware.profile == HD_PROFILE_COMPATIBLE) {
        hd_dump_refresh(machine);
        hd_display_follow_mode(machine->display, machine);
    }
    g_autoptr(GError) failure = NULL;
    if (hd_display_flush(machine->display, &failure)) {
        return true;
    }
    /* If the machine is gone, its monitor tells it better. */
    g_autofree char *status = hd_machine_status(machine, error);
    if (status) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return false;
}

const char *hd_machine_id(const HdMachine *machine) {
    return machine->id.text;
}

const HdHardware *hd_machine_hardware(const HdMachine *machine) {
    return &machine->hardware;
}

pid_t hd_machine_pid(const HdMachine *machine) {
    return machine->pid;
}
