#include "snapshots/capture.h"

#include "common/crash.h"
#include "common/file.h"
#include "desktop/host/socket.h"
#include "desktop/machine/migration.h"
#include "snapshots/delta.h"
#include "snapshots/files.h"
#include "snapshots/layer_check.h"
#include "snapshots/wire.h"

#include <sys/socket.h>

enum {
    PAGES_BETWEEN_CHECKS = 256
};

/* The task and its worker each have their own error, and never touch the same field at once. */
typedef struct {
    const HdCapture *request;
    HdCaptureReport *report;
    pid_t pid;
    HdState *parent;
    HdState *state;
    HdDelta *delta;
    HdMemory *memory; /* NULL for a migration */
    bool has_written_much;
    unsigned pages_seen;
    GBytes *devices;
    int stream_fd;
    int64_t paused_at_us;
    GError *work_failure;
} Capture;

static void capture_clear(Capture *capture) {
    g_clear_pointer(&capture->delta, hd_delta_free);
    g_clear_pointer(&capture->memory, hd_memory_free);
    g_clear_pointer(&capture->parent, hd_state_free);
    g_clear_pointer(&capture->state, hd_state_free);
    g_clear_pointer(&capture->devices, g_bytes_unref);
    hd_fd_close(&capture->stream_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)

/* A worker that fails makes QEMU fail too, so its error is the one to tell. */
static HD_WAITS bool finish_work(Capture *capture, HdWork *work, GError **error) {
    hd_work_finish(work);
    if (!capture->work_failure) {
        return true;
    }
    bool is_echo = hd_error_is(capture->work_failure, HD_ERROR_MACHINE_FAILED) && *error;
    if (!is_echo) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&capture->work_failure));
    }
    g_clear_error(&capture->work_failure);
    return false;
}

static void prepare(void *data) {
    Capture *capture = data;
    const HdCapture *request = capture->request;
    const HdVolume *volume = request->volume;
    /* Without its parent a state can still be saved whole, by comparing with the template. */
    bool has_parent = request->parent_id.text[0] != '\0';
    if (has_parent) {
        capture->parent = hd_files_read_state(volume->directory, request->parent_id.text, NULL);
    }
    /* Video and flash memory lie outside the main block, and only a migration reads them. */
    bool has_vga = capture->state->hardware.profile == HD_PROFILE_COMPATIBLE;
    if (!request->by_migration && !has_vga && has_parent == (capture->parent != NULL)) {
        capture->memory = hd_memory_open(capture->pid, capture->state->hardware.memory_mib, NULL);
    }
    /* The limit only keeps the pause short, which is nothing to a guest that stays paused. */
    capture->has_written_much =
        capture->memory && !request->stay_paused &&
        !hd_memory_has_written_at_most(capture->memory, HD_CAPTURE_PRIVATE_MAX_BYTES);
    capture->delta =
        hd_delta_new(volume->directory, volume->template->checksums, volume->template->page_count,
                     capture->parent, &capture->work_failure);
}

static bool choose_method(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    if (capture->memory && !capture->has_written_much) {
        return true;
    }
    if (request->admit_migration &&
        !request->admit_migration(request->data, capture->memory ? NULL : error)) {
        return capture->memory != NULL;
    }
    g_clear_pointer(&capture->memory, hd_memory_free);
    return true;
}

bool hd_capture_check_reserve(const char *path, int64_t reserve_bytes, GError **error) {
    int64_t free_bytes = hd_file_system_free_bytes(path);
    return free_bytes > reserve_bytes ||
           hd_fail(error, HD_ERROR_DISK_FULL,
                   "not enough disk: %lld MiB are free, and --disk-reserve keeps %lld MiB for the "
                   "desktops that run; delete snapshots or desktops",
                   (long long)(free_bytes >> 20), (long long)(reserve_bytes >> 20));
}

/* How much of the memory has changed is known only afterwards. */
static bool add_page(uint32_t number, const void *content, void *data, GError **error) {
    Capture *capture = data;
    const HdCapture *request = capture->request;
    return (!request->reserve_bytes || ++capture->pages_seen % PAGES_BETWEEN_CHECKS != 0 ||
            hd_capture_check_reserve(request->volume->directory, request->reserve_bytes, error)) &&
           hd_delta_add(number, content, capture->delta, error);
}

static HD_WAITS bool freeze_disk(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    hd_crash_point("paused");
    bool ok = hd_volume_freeze(request->volume, request->machine, request->store_volume,
                               request->data, error);
    hd_crash_point("disk frozen");
    return ok;
}

static void copy_written_pages(void *data) {
    Capture *capture = data;
    hd_memory_visit_written(capture->memory, add_page, capture, &capture->work_failure);
}

static void pack_parts(void *data) {
    Capture *capture = data;
    const HdState *source =
        capture->parent ? capture->parent : capture->request->volume->template->state;
    HdState *state = capture->state;
    state->memory_section = source->memory_section;
    state->parts[HD_PART_PREAMBLE] = g_bytes_ref(source->parts[HD_PART_PREAMBLE]);
    state->parts[HD_PART_SMALL_BLOCKS] = g_bytes_ref(source->parts[HD_PART_SMALL_BLOCKS]);
    hd_state_set_part(state, HD_PART_DEVICES, capture->devices);
}

/* A page that the machine has never written equals the parent's: a load writes every page in which
 * its state differs from the base. So the written pages hold all that has changed. */
static HD_WAITS bool capture_private_pages(Capture *capture, HdWork **rest, GError **error) {
    HdMachine *machine = capture->request->machine;
    capture->paused_at_us = g_get_monotonic_time();
    if (!hd_machine_tell(machine, "stop", NULL, error)) {
        return false;
    }
    HdWork *copying = hd_work_start(copy_written_pages, capture);
    capture->devices = hd_migration_save_devices(machine, error);
    *rest = capture->devices ? hd_work_start(pack_parts, capture) : NULL;
    bool ok = capture->devices && freeze_disk(capture, error);
    return finish_work(capture, copying, error) && ok;
}

static void filter_stream(void *data) {
    Capture *capture = data;
    hd_wire_read(capture->stream_fd, add_page, capture, capture->state, &capture->work_failure);
    shutdown(capture->stream_fd, SHUT_RDWR);
}

static HD_WAITS bool capture_by_migration(Capture *capture, HdWork **rest, GError **error) {
    HdMachine *machine = capture->request->machine;
    hd_autofd int theirs = -1;
    if (!hd_socket_pair(&capture->stream_fd, &theirs, error)) {
        return false;
    }
    *rest = hd_work_start(filter_stream, capture);
    bool started = hd_migration_start_out(machine, theirs, error);
    hd_fd_close(&theirs);
    hd_crash_point("migrating");
    if (started && hd_migration_await_pause(machine, &capture->paused_at_us, error) &&
        freeze_disk(capture, error) && hd_migration_finish_out(machine, error)) {
        return true;
    }
    shutdown(capture->stream_fd, SHUT_RDWR);
    hd_migration_cancel(machine);
    return false;
}

static void write_state(void *data) {
    Capture *capture = data;
    HdState *state = capture->state;
    const HdVolume *volume = capture->request->volume;
    int64_t disk_bytes = 0, memory_bytes = 0;
    for (guint i = 0; i < state->layers->len; i++) {
        const HdLayer *layer = &g_array_index(state->layers, HdLayer, i);
        disk_bytes += layer->checksum ? 0 : hd_files_bytes(volume->directory, layer->id.text);
    }
    GError **error = &capture->work_failure;
    if (hd_delta_finish(capture->delta, state, &memory_bytes, error) &&
        hd_layers_seal(volume->template->checker, volume->directory, state->layers, error) &&
        hd_files_write_state(volume->directory, state, error)) {
        capture->report->stored_bytes =
            memory_bytes + disk_bytes + hd_files_bytes(volume->directory, state->id.text);
    }
}

static HD_WAITS bool run(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    HdWork *rest = NULL; /* that the guest need not wait for */
    capture->report->by_migration = !capture->memory;
    bool ok = capture->memory ? capture_private_pages(capture, &rest, error)
                              : capture_by_migration(capture, &rest, error);
    if (!ok || !request->stay_paused) {
        ok = hd_machine_tell(request->machine, "cont", NULL, ok ? error : NULL) && ok;
    }
    capture->report->pause_us = g_get_monotonic_time() - capture->paused_at_us;
    ok = finish_work(capture, rest, error) && ok;
    hd_crash_point("captured");
    GArray *layers = request->volume->layers;
    g_array_append_vals(capture->state->layers, layers->data, layers->len - 1);
    if (!ok || !finish_work(capture, hd_work_start(write_state, capture), error)) {
        hd_machine_tell(request->machine, "cont", NULL, NULL);
        return false;
    }
    for (guint i = 0; i < capture->state->layers->len; i++) {
        g_array_index(layers, HdLayer, i) = g_array_index(capture->state->layers, HdLayer, i);
    }
    return true;
}

HD_WAITS HdState *hd_capture(const HdCapture *request, HdCaptureReport *report, GError **error) {
    g_auto(Capture) capture = {request, report, hd_machine_pid(request->machine), .stream_fd = -1};
    capture.state = hd_state_new(request->id, request->volume->template->state->id,
                                 hd_machine_hardware(request->machine));
    if (request->notes) {
        json_object_update(capture.state->notes, request->notes);
    }
    GError *failure = NULL;
    if (!finish_work(&capture, hd_work_start(prepare, &capture), &failure) ||
        !choose_method(&capture, &failure) || !run(&capture, &failure)) {
        g_propagate_error(error, failure);
        return NULL;
    }
    return g_steal_pointer(&capture.state);
}
