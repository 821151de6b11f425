#include "desktop/tracking/tracker.h"

#include "desktop/machine/private.h"
#include "desktop/tracking/discards.h"
#include "desktop/tracking/soft_dirty.h"
#include "desktop/tracking/userfault.h"

enum {
    /* About what is read in the time that QEMU takes to save its devices. */
    FREE_IN_PAUSE_BYTES = 16 * 1024 * 1024,
    MAX_ROUNDS_AHEAD = 4,
    /* Up to this size, looking at each mapped page hides behind QEMU's own steps. */
    SMALL_PROCESS_BYTES = 256 * 1024 * 1024,
};

struct HdTracker {
    HdMachine *machine; /* for the loop alone */
    pid_t pid;
    int memory_mib;
    uintptr_t known_address;
    HdMemory *memory;
    HdTracking mechanism;
    bool is_tracking; /* each page that may have changed is marked, or the kernel will report it */
    bool protects_unwritten;
    bool is_marked;        /* by hd_tracker_note_pause, and not yet read */
    int64_t arrived_bytes; /* from the guest's ports, at the last look */
    GArray *discards;      /* the counts that have been marked */
};

typedef struct {
    HdTracker *tracker;
    GError **error;
    bool ok;
} Step;

static HD_WAITS bool offload(HdTaskFunc work, Step step) {
    hd_task_offload(work, &step);
    return step.ok;
}

/* Counting takes milliseconds, and is needless while the whole process holds less. */
static bool may_hold_much(const HdTracker *tracker) {
    return hd_memory_private_bytes(tracker->pid) + tracker->memory->marked_bytes >
           HD_TRACKER_PAUSE_MAX_BYTES;
}

static void open_memory(void *data) {
    HdTracker *tracker = data;
    tracker->memory =
        hd_memory_open(tracker->pid, tracker->memory_mib, tracker->known_address, NULL);
    if (!tracker->memory || !hd_discards_mark(tracker->memory, tracker->discards, NULL)) {
        g_clear_pointer(&tracker->memory, hd_memory_free);
        return;
    }
    if (tracker->is_tracking) {
        return;
    }
    /* Whatever our mechanism is, an earlier service may have used this one. */
    if (!hd_userfault_reset(tracker->memory) && tracker->mechanism == HD_TRACKING_USERFAULTFD) {
        tracker->mechanism = hd_soft_dirty_is_offered() ? HD_TRACKING_SOFT_DIRTY : HD_TRACKING_OFF;
    }
    if (tracker->mechanism == HD_TRACKING_OFF && may_hold_much(tracker)) {
        hd_memory_mark_written(tracker->memory, 0, NULL, NULL);
    }
}

HD_WAITS HdTracker *hd_tracker_new(HdMachine *machine, HdId parent_id) {
    g_autoptr(HdTracker) tracker = g_new(HdTracker, 1);
    *tracker =
        (HdTracker){machine, machine->pid, machine->hardware.memory_mib, machine->memory_address};
    tracker->is_tracking =
        *parent_id.text && g_str_equal(parent_id.text, machine->tracked_since.text);
    tracker->mechanism = tracker->is_tracking ? machine->tracked_by : machine->host->tracking;
    tracker->protects_unwritten = tracker->is_tracking && machine->protects_unwritten;
    machine->tracked_since = (HdId){0};
    tracker->discards = machine->discards ? g_array_copy(machine->discards)
                                          : g_array_new(FALSE, TRUE, sizeof(uint32_t));
    hd_task_offload(open_memory, tracker);
    machine->memory_address = tracker->memory ? tracker->memory->address : 0;
    return tracker->memory ? g_steal_pointer(&tracker) : NULL;
}

void hd_tracker_free(HdTracker *tracker) {
    g_clear_pointer(&tracker->memory, hd_memory_free);
    g_array_unref(tracker->discards);
    g_free(tracker);
}

const HdMemory *hd_tracker_memory(const HdTracker *tracker) {
    return tracker->memory;
}

bool hd_tracker_needs_long_pause(const HdTracker *tracker) {
    return tracker->memory->marked_bytes > HD_TRACKER_PAUSE_MAX_BYTES;
}

static bool mark_by_userfault(HdTracker *tracker, GError **error) {
    return tracker->protects_unwritten ? hd_userfault_mark(tracker->memory, error)
                                       : hd_userfault_mark_private(tracker->memory, error);
}

/* Marks every page that was ever written, and has the kernel report only later writes. The guest
 * may run meanwhile. */
static bool mark_all(HdTracker *tracker, GError **error) {
    HdMemory *memory = tracker->memory;
    tracker->is_tracking = tracker->mechanism != HD_TRACKING_OFF;
    if (tracker->mechanism == HD_TRACKING_USERFAULTFD) {
        return mark_by_userfault(tracker, error);
    }
    return (!tracker->is_tracking || hd_soft_dirty_clear(memory, error)) &&
           hd_memory_mark_written(memory, 0, NULL, error);
}

static bool mark_changes(HdTracker *tracker, GError **error) {
    if (!tracker->is_tracking) {
        return mark_all(tracker, error);
    }
    return tracker->mechanism == HD_TRACKING_USERFAULTFD
               ? mark_by_userfault(tracker, error)
               : hd_soft_dirty_mark(tracker->memory, error);
}

static bool read_ahead_by_userfault(HdTracker *tracker, HdPageVisitor visit, void *data,
                                    GError **error) {
    HdMemory *memory = tracker->memory;
    bool ok = true;
    if (!tracker->protects_unwritten &&
        hd_memory_resident_bytes(tracker->pid) > SMALL_PROCESS_BYTES) {
        ok = tracker->protects_unwritten = hd_userfault_protect_unwritten(memory, error);
    }
    ok = ok && mark_changes(tracker, error);
    for (int round = 0;
         ok && round < MAX_ROUNDS_AHEAD && memory->marked_bytes > FREE_IN_PAUSE_BYTES; round++) {
        ok = hd_memory_visit_marked(memory, visit, data, error) && mark_changes(tracker, error);
    }
    return ok;
}

/* While the guest runs, the bits can be cleared only at the price of reading everything. */
static bool read_ahead_by_soft_dirty(HdTracker *tracker, HdPageVisitor visit, void *data,
                                     GError **error) {
    return mark_changes(tracker, error) &&
           (!hd_tracker_needs_long_pause(tracker) ||
            (mark_all(tracker, error) &&
             hd_memory_visit_marked(tracker->memory, visit, data, error)));
}

bool hd_tracker_read_ahead(HdTracker *tracker, HdPageVisitor visit, void *data, GError **error) {
    if (tracker->mechanism == HD_TRACKING_USERFAULTFD) {
        return read_ahead_by_userfault(tracker, visit, data, error);
    }
    return tracker->mechanism == HD_TRACKING_OFF || !may_hold_much(tracker) ||
           read_ahead_by_soft_dirty(tracker, visit, data, error);
}

bool hd_tracker_expect_pause(HdTracker *tracker) {
    tracker->arrived_bytes = hd_machine_arrived_bytes(tracker->machine);
    return tracker->mechanism == HD_TRACKING_SOFT_DIRTY;
}

static bool are_ports_still(const HdTracker *tracker) {
    return tracker->arrived_bytes == hd_machine_arrived_bytes(tracker->machine);
}

bool hd_tracker_was_still(HdTracker *tracker) {
    int64_t before = tracker->arrived_bytes;
    tracker->arrived_bytes = hd_machine_arrived_bytes(tracker->machine);
    return tracker->arrived_bytes == before;
}

static void mark_and_clear(void *data) {
    Step *step = data;
    HdTracker *tracker = step->tracker;
    step->ok = tracker->is_tracking ? hd_soft_dirty_mark(tracker->memory, step->error) &&
                                          hd_soft_dirty_clear(tracker->memory, step->error)
                                    : mark_all(tracker, step->error);
}

/* A port's write between the marking and the clearing would be lost. So the bits stay if a port is
 * at work, and everything is read if one turns out to have been. */
HD_WAITS bool hd_tracker_note_pause(HdTracker *tracker, GError **error) {
    if (!are_ports_still(tracker)) {
        return true;
    }
    bool ok = offload(mark_and_clear, (Step){tracker, error});
    tracker->is_tracking = tracker->is_marked = are_ports_still(tracker);
    return ok;
}

/* Only userfaultfd reports a page again that is written after this. */
bool hd_tracker_read_known(HdTracker *tracker, HdPageVisitor visit, void *data, GError **error) {
    return tracker->mechanism != HD_TRACKING_USERFAULTFD ||
           ((tracker->is_tracking || mark_all(tracker, error)) &&
            hd_memory_visit_marked(tracker->memory, visit, data, error));
}

bool hd_tracker_read_rest(HdTracker *tracker, HdPageVisitor visit, void *data, GError **error) {
    bool was_marked = tracker->is_marked;
    tracker->is_marked = false;
    return (was_marked || mark_changes(tracker, error)) &&
           hd_discards_mark(tracker->memory, tracker->discards, error) &&
           hd_memory_visit_marked(tracker->memory, visit, data, error);
}

static void start(void *data) {
    Step *step = data;
    step->ok = mark_all(step->tracker, step->error);
}

HD_WAITS bool hd_tracker_start(HdTracker *tracker, GError **error) {
    return tracker->mechanism == HD_TRACKING_OFF || offload(start, (Step){tracker, error});
}

void hd_tracker_finish(const HdTracker *tracker, HdId state_id) {
    g_clear_pointer(&tracker->machine->discards, g_array_unref);
    tracker->machine->discards = g_array_ref(tracker->discards);
    if (tracker->is_tracking) {
        tracker->machine->tracked_since = state_id;
        tracker->machine->tracked_by = tracker->mechanism;
        tracker->machine->protects_unwritten = tracker->protects_unwritten;
    }
}
