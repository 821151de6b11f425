#include "desktop/machine/migration.h"

#include "common/file.h"
#include "desktop/host/socket.h"
#include "desktop/machine/private.h"

#include <sys/socket.h>

enum {
    /* How long a migration may chase a busy guest, for each GiB of memory. */
    LIVE_MS_PER_GIB = 4000,
    STEP_TIMEOUT_MS = 300000,
    TARGET_PAUSE_MS = 20,
    SOCKET_BUFFER_BYTES = 4 * 1024 * 1024,
};

static bool is_over(const char *status) {
    return g_strv_contains(HD_STRINGS("", "none", "completed", "failed", "cancelled"), status);
}

static bool has_failed(const HdMachine *machine) {
    return machine->fate || g_str_equal(machine->migration, "failed") ||
           g_str_equal(machine->migration, "cancelled");
}

static HD_WAITS bool reach(HdMachine *machine, const char *status, int64_t timeout_ms) {
    int64_t deadline_us = hd_deadline_after_ms(timeout_ms);
    while (!g_str_equal(machine->migration, status)) {
        if (has_failed(machine) || !hd_condition_wait(&machine->changed, deadline_us)) {
            return false;
        }
    }
    return true;
}

static HD_WAITS bool explain(HdMachine *machine, GError **error) {
    g_autoptr(json_t) report = hd_machine_ask(machine, "query-migrate", NULL, -1, error);
    const char *words = json_string_value(json_object_get(report, "error-desc"));
    return report && hd_fail(error, HD_ERROR_MACHINE_FAILED, "QEMU's migration is %s: %.500s",
                             machine->migration, words ? words : "it gave no reason");
}

static HD_WAITS bool start(HdMachine *machine, bool outgoing, int fd, GError **error) {
    machine->migration[0] = '\0';
    json_t *capabilities =
        json_pack("{s:[{s:s, s:b}, {s:s, s:b}]}", "capabilities", "capability", "events", "state",
                  true, "capability", "pause-before-switchover", "state", outgoing);
    return hd_machine_tell(machine, "migrate-set-capabilities", capabilities, error) &&
           hd_machine_pass_fd(machine, "migration", fd, error) &&
           hd_machine_tell(machine, outgoing ? "migrate" : "migrate-incoming",
                           json_pack("{s:s}", "uri", "fd:migration"), error);
}

/* Before QEMU 9, TCG misses writes to pages that were in its TLB when their dirty bits were
 * cleared, and the saved guest has stale pages. */
bool hd_migration_is_live(const HdMachine *machine) {
    return machine->hardware.accel == HD_ACCEL_KVM;
}

HD_WAITS bool hd_migration_start_out(HdMachine *machine, int fd, GError **error) {
    if (!hd_migration_is_live(machine) && !hd_machine_tell(machine, "stop", NULL, error)) {
        return false;
    }
    /* By default QEMU sends no faster than 128 MiB/s. */
    return hd_machine_tell(machine, "migrate-set-parameters",
                           json_pack("{s:I, s:i}", "max-bandwidth", (json_int_t)1 << 40,
                                     "downtime-limit", TARGET_PAUSE_MS),
                           error) &&
           start(machine, true, fd, error);
}

HD_WAITS bool hd_migration_await_pause(HdMachine *machine, int64_t *paused_at_us, GError **error) {
    int64_t live_ms = (int64_t)LIVE_MS_PER_GIB * MAX(machine->hardware.memory_mib / 1024, 1);
    bool paused = reach(machine, "pre-switchover", live_ms);
    if (!paused && !has_failed(machine)) {
        hd_machine_tell(machine, "stop", NULL, NULL);
        paused = reach(machine, "pre-switchover", STEP_TIMEOUT_MS);
    }
    *paused_at_us = machine->paused_at_us;
    return paused || explain(machine, error);
}

/* "completed" is announced just before the migration's thread lets go of the machine. */
static HD_WAITS void await_release(HdMachine *machine) {
    int64_t deadline_us = hd_deadline_after_ms(STEP_TIMEOUT_MS);
    while (g_get_monotonic_time() < deadline_us) {
        g_autofree char *status = hd_machine_status(machine, NULL);
        if (g_strcmp0(status, "finish-migrate") != 0) {
            return;
        }
        hd_task_sleep_ms(1);
    }
}

HD_WAITS bool hd_migration_finish_out(HdMachine *machine, GError **error) {
    if (!hd_machine_tell(machine, "migrate-continue", json_pack("{s:s}", "state", "pre-switchover"),
                         error)) {
        return false;
    }
    if (!reach(machine, "completed", STEP_TIMEOUT_MS)) {
        return explain(machine, error);
    }
    await_release(machine);
    return true;
}

HD_WAITS void hd_migration_cancel(HdMachine *machine) {
    int64_t deadline_us = hd_deadline_after_ms(STEP_TIMEOUT_MS);
    while (g_get_monotonic_time() < deadline_us) {
        g_autoptr(json_t) report = hd_machine_ask(machine, "query-migrate", NULL, -1, NULL);
        const char *status = json_string_value(json_object_get(report, "status"));
        if (!status || is_over(status)) {
            break;
        }
        hd_machine_tell(machine, "migrate_cancel", NULL, NULL);
        hd_task_sleep_ms(5);
    }
    await_release(machine);
}

HD_WAITS bool hd_migration_start_in(HdMachine *machine, GError **error) {
    hd_autofd int theirs = -1;
    if (!hd_socket_pair(&machine->incoming_fd, &theirs, error)) {
        return false;
    }
    setsockopt(machine->incoming_fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES},
               sizeof(int));
    /* There is no switch to announce the guest to, and the frames would start its gateway.
     * With no rounds, QEMU crashes at the next reset of a virtio card that offers guest_announce.
     */
    return hd_machine_tell(machine, "migrate-set-parameters",
                           json_pack("{s:i}", "announce-rounds", 0), error) &&
           start(machine, false, theirs, error);
}

int hd_migration_take_socket(HdMachine *machine) {
    return g_steal_fd(&machine->incoming_fd);
}

HD_WAITS bool hd_migration_finish_in(HdMachine *machine, GError **error) {
    if (reach(machine, "completed", STEP_TIMEOUT_MS)) {
        return hd_machine_read_ports(machine, error);
    }
    /* QEMU exits when it cannot load a state, and says why as it does. */
    return has_failed(machine) ? hd_machine_fail_with_fate(machine, error)
                               : explain(machine, error);
}
