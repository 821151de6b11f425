/* Why a desktop is in its state. The names are stored, and callers branch on them. */
#pragma once

#include <stdbool.h>

/* Each row: the constant, its name, and the reason that callers read unless there is a better. */
#define HD_CAUSE_TABLE(ROW)                                                                        \
    ROW(NONE, "", "")                                                                              \
    ROW(BOOTING, "booting", "the guest is booting")                                                \
    ROW(IDLE, "idle", "it was idle")                                                               \
    ROW(FROZEN, "frozen", "its identity is frozen")                                                \
    ROW(BUDGET_SPENT, "budget_spent", "its identity's running time is spent")                      \
    ROW(MEMORY_LIMIT, "memory_limit",                                                              \
        "desktops grew past the service's --memory-limit, and this one held the most")             \
    ROW(MEMORY_QUOTA, "memory_quota",                                                              \
        "its identity grew past its quota of memory, and this desktop held the most")              \
    ROW(DISK_FULL, "disk_full",                                                                    \
        "the host's disk is full; the guest is paused, has lost nothing, and goes on by itself "   \
        "once there is room")                                                                      \
    ROW(DISK_QUOTA, "disk_quota",                                                                  \
        "its identity's quota of disk is used up; the guest is paused, has lost nothing, and "     \
        "goes on by itself once there is room")                                                    \
    ROW(PAUSED, "paused", "another program on the host paused the guest")                          \
    ROW(UNRESPONSIVE, "unresponsive",                                                              \
        "its QEMU process does not answer; it is left as it is, and adopted when it does")         \
    ROW(INTERNAL_ERROR, "internal_error",                                                          \
        "KVM stopped the guest with an internal error, and cannot continue it")                    \
    ROW(CRASHED, "crashed", "QEMU ended")                                                          \
    ROW(LOST, "lost", "it was lost while the service was down: its QEMU process is gone")          \
    ROW(BOOT_FAILED, "boot_failed", "the guest did not boot")                                      \
    ROW(RESUME_FAILED, "resume_failed", "it could not be resumed")                                 \
    ROW(SHUT_DOWN, "shut_down", "the guest shut down")                                             \
    ROW(POWERED_OFF, "powered_off", "it was powered off")                                          \
    ROW(MOVING, "moving", "it is moving to another worker")                                        \
    ROW(BACKUP, "backup", "its home was backed up")

typedef enum {
#define HD_CAUSE_CONSTANT(constant, name, reason) HD_CAUSE_##constant,
    HD_CAUSE_TABLE(HD_CAUSE_CONSTANT)
#undef HD_CAUSE_CONSTANT
} HdCause;

const char *hd_cause_name(HdCause cause);
const char *hd_cause_reason(HdCause cause);

/* HD_CAUSE_NONE for a name that is not known. */
HdCause hd_cause_named(const char *name);

static inline bool hd_cause_is_disk(HdCause cause) {
    return cause == HD_CAUSE_DISK_FULL || cause == HD_CAUSE_DISK_QUOTA;
}
