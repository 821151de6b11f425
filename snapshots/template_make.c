#include "snapshots/template.h"

#include "common/file.h"
#include "desktop/guest/exec.h"
#include "desktop/guest/guest.h"
#include "desktop/host/host_memory.h"
#include "desktop/input/devices.h"
#include "desktop/machine/idle.h"
#include "desktop/network/network.h"
#include "snapshots/base.h"
#include "snapshots/capture.h"
#include "snapshots/files.h"
#include "snapshots/layer.h"
#include "snapshots/template_start.h"
#include "snapshots/template_watch.h"

enum {
    BOOT_TIMEOUT_MS = 15 * 60 * 1000,
    REST_TIMEOUT_MS = 5 * 60 * 1000,
    REST_MS = 1500,
    MEASURED_REST_MS = 3500,
    SAMPLE_MS = 1000,
    EXEC_TIMEOUT_MS = 60000,
};

/* A guest that never rests is saved as it is, with no idle level. */
static HD_WAITS void await_rest(HdMachine *machine, int64_t needed_ms) {
    HdRest rest = hd_rest_new(needed_ms, hd_activity_sample(machine));
    for (int64_t waited_ms = 0; waited_ms < REST_TIMEOUT_MS; waited_ms += SAMPLE_MS) {
        hd_task_sleep_ms(SAMPLE_MS);
        if (hd_rest_feed(&rest, hd_activity_sample(machine))) {
            hd_idle_set_level(machine, rest.lowest_ppm);
            return;
        }
    }
}

/* Whatever the template has done once, no clone needs to. */
static HD_WAITS void warm_up(HdMachine *machine) {
    hd_devices_tap_shift(machine, NULL); /* on which every X client reads the keymap anew */
    g_auto(HdExecResult) result = {0};
    hd_guest_exec(machine, &(HdExec){HD_STRINGS("sync"), false, EXEC_TIMEOUT_MS, 1}, &result, NULL);
}

static bool store_nothing(void *data, GError **error) {
    return true;
}

static HD_WAITS bool await_our_desktop(HdMachine *machine, GError **error) {
    hd_machine_bind(machine, NULL, NULL, NULL);
    if (!hd_guest_await_ready(machine, BOOT_TIMEOUT_MS, error)) {
        return false;
    }
    await_rest(machine, REST_MS);
    warm_up(machine);
    await_rest(machine, MEASURED_REST_MS);
    return true;
}

static HD_WAITS bool save(HdMachine *machine, HdVolume *volume, GError **error) {
    HdCapture request = {machine,
                         volume,
                         store_nothing,
                         .id = hd_id_new("tpl"),
                         .by_migration = true,
                         .stay_paused = true};
    HdCaptureReport report;
    g_autoptr(HdState) state =
        hd_machine_tell(machine, "stop", NULL, error) ? hd_capture(&request, &report, error) : NULL;
    if (!state) {
        return false;
    }
    g_autoptr(GPtrArray) names = hd_files_of(state);
    hd_files_sweep(volume->directory, names);
    return true;
}

static bool finish(const char *directory, GBytes *blank, GError **error) {
    g_autofree char *path = g_build_filename(directory, HD_TEMPLATE_BLANK_LAYER, NULL);
    return hd_file_replace(path, g_bytes_get_data(blank, NULL), g_bytes_get_size(blank), 0644,
                           error) &&
           hd_files_sync(directory, error);
}

HD_WAITS bool hd_template_make(const char *disk, const HdHardware *hardware, const char *directory,
                               HdUnknownBoot *unknown, GError **error) {
    GBytes *blank = hd_host_check_room_to_boot(hardware, error)
                        ? hd_layer_make_blank(hd_hardware_layer_bytes(hardware), error)
                        : NULL;
    if (!blank) {
        return false;
    }
    g_autoptr(HdTemplate) empty = hd_template_new_empty(disk, hardware, blank);
    g_autoptr(HdBase) base = hd_base_new(empty, (HdSaved){0}, error);
    g_autoptr(HdLauncher) launcher = hd_launcher_new_qemu();
    g_autofree char *host_directory = g_strdup(directory);
    HdMachineHost host = {launcher, host_directory};
    g_autoptr(HdVolume) volume = hd_volume_new(empty, directory, NULL);
    g_autoptr(HdMachine) machine =
        base && hd_volume_grow(volume, error)
            ? hd_template_start_machine(&host, base, hardware, volume, error)
            : NULL;
    if (!machine) {
        return false;
    }
    /* A guest that had found no DHCP server would not look again for minutes. */
    HdNetwork *network = hd_network_new_closed("the template");
    hd_network_attach(network, machine);
    bool saved = hd_machine_tell(machine, "cont", NULL, error) &&
                 (unknown ? hd_boot_watch_run(machine, unknown, error)
                          : await_our_desktop(machine, error)) &&
                 save(machine, volume, error);
    hd_network_free(network);
    hd_machine_end(machine);
    return saved && finish(directory, blank, error);
}

HD_WAITS bool hd_template_make_unbooted(const HdHardware *hardware, const char *directory,
                                        GError **error) {
    g_autoptr(HdState) state = hd_state_new(hd_id_new("tpl"), (HdId){0}, hardware);
    for (size_t i = 0; i < HD_PART_COUNT; i++) {
        state->parts[i] = g_bytes_new_static("", 0);
    }
    g_autoptr(GBytes) blank = hd_layer_make_blank(hd_hardware_layer_bytes(hardware), error);
    return blank && hd_files_write_state(directory, state, error) &&
           finish(directory, blank, error);
}
