/* What the audit record keeps of each operation. One without a row is recorded by its name alone.
 */
#include "api/audit.h"

#include "api/desktop_options.h"

#define FIELDS(...) HD_STRINGS(__VA_ARGS__)

/* A name comes from the reply, when it can be sealed under the key of what it names. */
static const HdRecordRule rules[] = {
    /* Its tools are each recorded by their route. */
    [HD_OPERATION_MCP] = {.when = HD_RECORD_NEVER},
    [HD_OPERATION_IDENTITY_CREATE] = {FIELDS("permissions", "expires_in"), FIELDS("access_key_id")},
    [HD_OPERATION_IDENTITY_ERASE] = {FIELDS("dry_run"), .is_urgent = true,
                                     .outlives_erasure = true},
    [HD_OPERATION_IDENTITY_FREEZE] = {FIELDS("reason"), .is_urgent = true},
    [HD_OPERATION_OPERATOR_CREATE] = {FIELDS("permissions", "expires_in"),
                                      FIELDS("name", "access_key_id")},
    [HD_OPERATION_OPERATOR_DELETE] = {.is_urgent = true},
    [HD_OPERATION_KEY_CREATE] = {FIELDS("permissions", "expires_in"),
                                 FIELDS("access_key_id", "permissions")},
    [HD_OPERATION_KEY_REVOKE] = {.is_urgent = true},
    [HD_OPERATION_KEY_ROTATE] = {FIELDS("overlap", "permissions", "expires_in"),
                                 FIELDS("access_key_id", "permissions"), .is_urgent = true},
    [HD_OPERATION_KEY_UPDATE] = {FIELDS("permissions", "expires_in"), .is_urgent = true},
    [HD_OPERATION_SECRET_SET] = {.answered = FIELDS("kind", "window", "window_class")},
    [HD_OPERATION_SECRET_DELETE] = {.is_urgent = true},
    [HD_OPERATION_LIMITS_SET] = {FIELDS("running_time", "period", "actions_per_minute",
                                        "action_burst", "reset_used")},
    [HD_OPERATION_QUOTA_SET] = {FIELDS("desktops", "snapshots", "snapshot_bytes", "disk_bytes",
                                       "memory_bytes")},
    [HD_OPERATION_QUARANTINE_DELETE] = {.is_urgent = true},
    [HD_OPERATION_IMAGE_COMMIT] = {FIELDS("name"), FIELDS("version", "bytes")},
    [HD_OPERATION_IMAGE_GRANT] = {.answered = FIELDS("name", "version")},
    [HD_OPERATION_IMAGE_REVOKE] = {.answered = FIELDS("name", "version"), .is_urgent = true},
    [HD_OPERATION_IMAGE_DELETE] = {.is_urgent = true},
    [HD_OPERATION_IMAGE_PRUNE] = {FIELDS("dry_run"), FIELDS("items"), .is_urgent = true},
    [HD_OPERATION_DESKTOP_CREATE] = {FIELDS("image", "snapshot", HD_DESKTOP_OPTION_FIELDS),
                                     FIELDS("name", "image", "image_version")},
    [HD_OPERATION_DESKTOP_UPDATE] = {FIELDS(HD_DESKTOP_OPTION_FIELDS)},
    [HD_OPERATION_DESKTOP_DELETE] = {.is_urgent = true},
    [HD_OPERATION_DESKTOP_ERASE] = {FIELDS("dry_run"), .is_urgent = true, .outlives_erasure = true},
    [HD_OPERATION_DESKTOP_START] = {FIELDS("discard_memory")},
    [HD_OPERATION_DESKTOP_STOP] = {FIELDS("force"), .is_urgent = true},
    [HD_OPERATION_DESKTOP_REBOOT] = {FIELDS("force")},
    [HD_OPERATION_DESKTOP_RESTORE] = {FIELDS("snapshot", "discard_memory"),
                                      FIELDS("traffic_since_snapshot")},
    [HD_OPERATION_NETWORK_SET] = {FIELDS("allow", "services"), FIELDS("source"), .is_urgent = true},
    [HD_OPERATION_URL_ISSUE] = {FIELDS("scope", "holder", "expires_in"),
                                FIELDS("id", "expires_at")},
    [HD_OPERATION_URL_REVOKE] = {.is_urgent = true},
    [HD_OPERATION_URL_REVOKE_ALL] = {.is_urgent = true},
    /* session/ records each action, as it does on a socket. */
    [HD_OPERATION_OBSERVE] = {.when = HD_RECORD_NEVER},
    [HD_OPERATION_CLIPBOARD_READ] = {.when = HD_RECORD_ALWAYS},
    [HD_OPERATION_EXEC] = {FIELDS("background", "timeout_ms", "argv"),
                           FIELDS("exit_code", "pid", "timed_out")},
    [HD_OPERATION_FILE_READ] = {FIELDS("path"), .when = HD_RECORD_ALWAYS},
    [HD_OPERATION_FILE_WRITE] = {FIELDS("path"), FIELDS("bytes")},
    [HD_OPERATION_SNAPSHOT_CREATE] = {FIELDS("label", "durable", "expires_in"),
                                      FIELDS("id", "bytes")},
    [HD_OPERATION_SNAPSHOT_DELETE] = {.is_urgent = true},
    [HD_OPERATION_SNAPSHOT_FORK] = {FIELDS("count", HD_DESKTOP_OPTION_FIELDS)},
    [HD_OPERATION_SNAPSHOT_EXPORT] = {FIELDS("image"), .when = HD_RECORD_ALWAYS},
    [HD_OPERATION_SNAPSHOT_IMPORT] = {.answered = FIELDS("id", "bytes")},
    [HD_OPERATION_RECORDING_READ] = {.when = HD_RECORD_SPARINGLY},
    [HD_OPERATION_RECORDING_EXPORT] = {FIELDS("format"), .when = HD_RECORD_ALWAYS},
    [HD_OPERATION_RECORDING_DELETE] = {.is_urgent = true},
    [HD_OPERATION_AUDIT_READ] = {.when = HD_RECORD_SPARINGLY, .is_urgent = true},
    [HD_OPERATION_AUDIT_EXPORT] = {FIELDS("desktop", "event", "outcome", "since", "until"),
                                   .when = HD_RECORD_ALWAYS},
    [HD_OPERATION_HOLD_PLACE] = {FIELDS("reason"), .is_urgent = true},
    [HD_OPERATION_HOLD_RELEASE] = {.is_urgent = true},
};

const HdRecordRule *hd_record_rule(HdOperation operation) {
    static const HdRecordRule by_name_alone = {0};
    return operation < G_N_ELEMENTS(rules) ? &rules[operation] : &by_name_alone;
}
