#include "snapshots/capture.h"

#include "common/crash.h"
#include "common/file.h"
#include "desktop/host/socket.h"
#include "desktop/machine/device_state.h"
#include "desktop/machine/migration.h"
#include "desktop/machine/pipeline.h"
#include "desktop/tracking/device_memory.h"
#include "desktop/tracking/tracker.h"
#include "snapshots/delta.h"
#include "snapshots/files.h"
#include "snapshots/layer_check.h"
#include "snapshots/wire.h"

#include <sys/socket.h>

enum {
    PAGES_BETWEEN_CHECKS = 256,
    MAX_REPEATS = 100, /* a port's queue drains within a few */
};

/* The task and its worker each have their own error, and never touch the same field at once. */
typedef struct {
    const HdCapture *request;
    HdCaptureReport *report;
    HdState *parent;
    HdState *state;
    HdDelta *delta;
    HdTracker *tracker;          /* NULL if QEMU's memory cannot be read */
    GArray *device_memory;       /* of HdDeviceMemory; NULL if only a migration will do */
    GHashTable *device_contents; /* by the names of those */
    GBytes *devices;
    HdFreeze freeze;
    HdWork *indexing, *packing; /* which the guest need not wait for */
    size_t pages_offset;        /* in the state's file */
    int stream_fd;
    int64_t paused_at_us;
    GError *work_failure;
} Capture;

static void capture_clear(Capture *capture) {
    g_clear_pointer(&capture->delta, hd_delta_free);
    g_clear_pointer(&capture->tracker, hd_tracker_free);
    g_clear_pointer(&capture->device_memory, g_array_unref);
    g_clear_pointer(&capture->device_contents, g_hash_table_unref);
    g_clear_pointer(&capture->devices, g_bytes_unref);
    g_clear_pointer(&capture->parent, hd_state_free);
    g_clear_pointer(&capture->state, hd_state_free);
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

static void read_parent(void *data) {
    Capture *capture = data;
    const HdCapture *request = capture->request;
    const HdVolume *volume = request->volume;
    /* Without its parent a state can still be saved whole, by comparing with the template. */
    if (!capture->parent && *request->parent_id.text) {
        capture->parent = hd_files_read_state(volume->directory, request->parent_id.text, NULL);
    }
    capture->delta =
        hd_delta_new(volume->directory, volume->template->checksums, volume->template->page_count,
                     capture->parent, &capture->work_failure);
}

/* QEMU flushes the disk in the pause, and then finds little left to write. It also reports a
 * failure. */
static void flush_ahead(void *data) {
    const HdVolume *volume = data;
    if (hd_volume_is_written(volume)) {
        const HdLayer *top = &g_array_index(volume->layers, HdLayer, volume->layers->len - 1);
        g_autofree char *path = hd_files_path(volume->directory, top->id.text);
        hd_file_sync(path, NULL);
    }
}

static HD_WAITS bool prepare(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    g_autoptr(HdState) last = g_steal_pointer(&request->volume->last_state);
    if (last && g_str_equal(last->id.text, request->parent_id.text)) {
        capture->parent = g_steal_pointer(&last);
    }
    HdWork *reading = hd_work_start(read_parent, capture);
    capture->tracker = hd_tracker_new(request->machine, request->parent_id);
    if (capture->tracker && !request->by_migration) {
        capture->device_memory = hd_device_memory_find(request->machine);
    }
    return finish_work(capture, reading, error);
}

static bool choose_method(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    bool can_read = capture->device_memory && (capture->parent || !*request->parent_id.text);
    /* A long pause is nothing to a guest that stays paused. */
    bool migrates = !can_read || (!request->stay_paused && hd_migration_is_live(request->machine) &&
                                  hd_tracker_needs_long_pause(capture->tracker));
    capture->report->by_migration =
        migrates && (!request->admit_migration ||
                     request->admit_migration(request->data, can_read ? NULL : error));
    return can_read || capture->report->by_migration;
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
    return (++capture->report->pages_read % PAGES_BETWEEN_CHECKS != 0 || !request->reserve_bytes ||
            hd_capture_check_reserve(request->volume->directory, request->reserve_bytes, error)) &&
           hd_delta_add(number, content, capture->delta, error);
}

static void read_ahead(void *data) {
    Capture *capture = data;
    hd_tracker_read_ahead(capture->tracker, add_page, capture, &capture->work_failure);
}

static void read_known(void *data) {
    Capture *capture = data;
    hd_tracker_read_known(capture->tracker, add_page, capture, &capture->work_failure);
}

static void read_memory(void *data) {
    Capture *capture = data;
    GError **error = &capture->work_failure;
    hd_tracker_read_rest(capture->tracker, add_page, capture, error);
    g_clear_pointer(&capture->device_contents, g_hash_table_unref);
    capture->device_contents =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; !*error && i < capture->device_memory->len; i++) {
        HdDeviceMemory *block = &g_array_index(capture->device_memory, HdDeviceMemory, i);
        GPtrArray *pages = hd_memory_copy(hd_tracker_memory(capture->tracker), block->address,
                                          block->bytes, error);
        if (pages) {
            g_hash_table_insert(capture->device_contents, block->name, pages);
        }
    }
}

static void pack_devices(void *data) {
    Capture *capture = data;
    g_autoptr(GBytes) devices = g_steal_pointer(&capture->devices);
    hd_state_set_part(capture->state, HD_PART_DEVICES, devices);
}

/* The parts that only a migration brings come from the parent. */
static bool inherit_parts(Capture *capture, GError **error) {
    const HdState *source =
        capture->parent ? capture->parent : capture->request->volume->template->state;
    HdState *state = capture->state;
    state->memory_section = source->memory_section;
    state->parts[HD_PART_PREAMBLE] = g_bytes_ref(source->parts[HD_PART_PREAMBLE]);
    state->parts[HD_PART_SMALL_BLOCKS] = g_bytes_ref(source->parts[HD_PART_SMALL_BLOCKS]);
    if (capture->device_memory->len == 0) {
        return true;
    }
    g_autoptr(GBytes) before = hd_state_get_part(state, HD_PART_SMALL_BLOCKS, error);
    g_autoptr(GBytes) after =
        before ? hd_wire_replace_blocks(before, capture->device_contents, error) : NULL;
    if (after && !g_bytes_equal(before, after)) {
        hd_state_set_part(state, HD_PART_SMALL_BLOCKS, after);
    }
    return after != NULL;
}

/* All that can be done once the memory is read. It also frees what is large. */
static void index_memory(void *data) {
    Capture *capture = data;
    GError **error = &capture->work_failure;
    if ((capture->report->by_migration || inherit_parts(capture, error)) &&
        hd_delta_finish(capture->delta, capture->state, &capture->report->stored_bytes, error)) {
        hd_files_begin_state(capture->request->volume->directory, capture->state,
                             &capture->pages_offset, error);
    }
    g_clear_pointer(&capture->device_contents, g_hash_table_unref);
    g_clear_pointer(&capture->delta, hd_delta_free);
    g_clear_pointer(&capture->parent, hd_state_free);
}

/* All that can be done while the guest runs. */
static HD_WAITS HdDeviceState *get_ready(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    HdWork *flushing = hd_work_start(flush_ahead, request->volume);
    HdWork *reading = request->stay_paused ? NULL : hd_work_start(read_ahead, capture);
    g_autoptr(HdDeviceState) devices = hd_freeze_prepare(&capture->freeze, error)
                                           ? hd_device_state_new(request->machine, error)
                                           : NULL;
    hd_work_finish(flushing);
    return finish_work(capture, reading, error) ? g_steal_pointer(&devices) : NULL;
}

/* QEMU refuses to load a port whose queue was saved at another moment than the memory. */
static HD_WAITS bool repeat_until_still(Capture *capture, GError **error) {
    for (int repeats = 0; !hd_tracker_was_still(capture->tracker); repeats++) {
        if (repeats == MAX_REPEATS) {
            return hd_fail(error, HD_ERROR_GUEST_UNAVAILABLE,
                           "the paused guest's ports were still sending after %d tries to save it",
                           MAX_REPEATS);
        }
        g_clear_pointer(&capture->devices, g_bytes_unref);
        g_autoptr(HdDeviceState) devices = hd_device_state_new(capture->request->machine, error);
        if (devices) {
            hd_device_state_request(devices);
            capture->devices = hd_device_state_await(devices, error);
        }
        if (!capture->devices ||
            !finish_work(capture, hd_work_start(read_memory, capture), error)) {
            return false;
        }
    }
    return true;
}

/* QEMU reads the later commands while it waits for the disk, and we work on the memory while it
 * runs them. */
static HD_WAITS bool capture_private_pages(Capture *capture, GError **error) {
    g_autoptr(HdDeviceState) devices = get_ready(capture, error);
    if (!devices) {
        return false;
    }
    bool needs_quiet = hd_tracker_expect_pause(capture->tracker);
    capture->paused_at_us = g_get_monotonic_time();
    HdMachine *machine = capture->request->machine;
    g_autoptr(HdSentCommand) stop = hd_pipeline_send(machine, "stop", NULL);
    /* The video card may finish the guest's last commands only after "stop" is answered. */
    g_autoptr(HdSentCommand) barrier = hd_pipeline_send(machine, "query-status", NULL);
    if (needs_quiet && !(hd_pipeline_await(stop, error) && hd_pipeline_await(barrier, error) &&
                         hd_tracker_note_pause(capture->tracker, error))) {
        return false;
    }
    hd_device_state_request(devices);
    HdWork *reading = hd_work_start(read_known, capture);
    bool ok = hd_freeze_start(&capture->freeze, error) && hd_pipeline_await(stop, error) &&
              hd_pipeline_await(barrier, error);
    if (!finish_work(capture, reading, error) || !ok ||
        !finish_work(capture, hd_work_start(read_memory, capture), error)) {
        return false;
    }
    capture->devices = hd_device_state_await(devices, error);
    if (!capture->devices || !repeat_until_still(capture, error)) {
        return false;
    }
    capture->indexing = hd_work_start(index_memory, capture);
    capture->packing = hd_work_start(pack_devices, capture);
    return true;
}

static void filter_stream(void *data) {
    Capture *capture = data;
    bool ok =
        hd_wire_read(capture->stream_fd, add_page, capture, capture->state, &capture->work_failure);
    shutdown(capture->stream_fd, SHUT_RDWR);
    if (ok) {
        index_memory(capture);
    }
}

static HD_WAITS bool end_freeze(Capture *capture, bool ok, GError **error) {
    hd_crash_point("paused");
    ok = hd_freeze_end(&capture->freeze, ok, error);
    hd_crash_point("disk frozen");
    return ok;
}

static HD_WAITS bool capture_by_migration(Capture *capture, GError **error) {
    HdMachine *machine = capture->request->machine;
    hd_task_offload(flush_ahead, capture->request->volume);
    hd_autofd int theirs = -1;
    if ((capture->tracker && !hd_tracker_start(capture->tracker, error)) ||
        !hd_socket_pair(&capture->stream_fd, &theirs, error)) {
        return false;
    }
    capture->indexing = hd_work_start(filter_stream, capture);
    bool started = hd_migration_start_out(machine, theirs, error);
    hd_fd_close(&theirs);
    hd_crash_point("migrating");
    if (started && hd_migration_await_pause(machine, &capture->paused_at_us, error) &&
        end_freeze(capture, true, error) && hd_migration_finish_out(machine, error)) {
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
    int64_t *stored_bytes = &capture->report->stored_bytes;
    for (guint i = 0; i < state->layers->len; i++) {
        const HdLayer *layer = &g_array_index(state->layers, HdLayer, i);
        *stored_bytes += layer->checksum ? 0 : hd_files_bytes(volume->directory, layer->id.text);
    }
    GError **error = &capture->work_failure;
    if (hd_layers_seal(volume->template->checker, volume->directory, state->layers, error) &&
        hd_files_finish_state(volume->directory, state, capture->pages_offset, error)) {
        *stored_bytes += hd_files_bytes(volume->directory, state->id.text);
    }
}

static HD_WAITS bool run(Capture *capture, GError **error) {
    const HdCapture *request = capture->request;
    bool ok = capture->report->by_migration
                  ? capture_by_migration(capture, error)
                  : end_freeze(capture, capture_private_pages(capture, error), error);
    if (!ok || !request->stay_paused) {
        ok = hd_machine_tell(request->machine, "cont", NULL, ok ? error : NULL) && ok;
    }
    capture->report->pause_us = g_get_monotonic_time() - capture->paused_at_us;
    hd_work_finish(capture->packing);
    ok = finish_work(capture, capture->indexing, error) && ok;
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
    if (capture->tracker) {
        hd_tracker_finish(capture->tracker, request->id);
    }
    if (!request->stay_paused) {
        request->volume->last_state = hd_state_share_memory(capture->state);
    }
    return true;
}

HD_WAITS HdState *hd_capture(const HdCapture *request, HdCaptureReport *report, GError **error) {
    *report = (HdCaptureReport){0};
    g_auto(Capture) capture = {
        request, report,
        .freeze = {request->volume, request->machine, request->store_volume, request->data},
        .stream_fd = -1};
    capture.state = hd_state_new(request->id, request->volume->template->state->id,
                                 hd_machine_hardware(request->machine));
    if (request->notes) {
        json_object_update(capture.state->notes, request->notes);
    }
    GError *failure = NULL;
    if (!prepare(&capture, &failure) || !choose_method(&capture, &failure) ||
        !run(&capture, &failure)) {
        g_propagate_error(error, failure);
        return NULL;
    }
    return g_steal_pointer(&capture.state);
}
