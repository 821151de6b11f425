/* The audit record: reading, exporting and checking it. */
#include "audit/verify.h"
#include "cli/client/local_file.h"
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/file.h"

#include <inttypes.h>
#include <string.h>

enum {
    CHECKPOINTS_MAX_BYTES = 64 * 1024 * 1024,
    SHOWN_CHARACTERS = 100,
};

/* For a table: who did it by name, and the details in a few words. */
static void summarize(json_t *entry) {
    const json_t *actor = json_object_get(entry, "actor");
    const char *const *names = HD_STRINGS("kind", "name", "holder");
    for (; *names; names++) {
        if (hd_json_get(actor, *names)) {
            json_object_set(entry, "who", json_object_get(actor, *names));
        }
    }
    json_t *details = hd_json_get(entry, "details");
    json_object_del(details, "route");
    json_object_del(details, "address");
    g_autofree char *text = json_object_size(details) ? hd_json_dump(details) : NULL;
    if (text) {
        glong length = g_utf8_strlen(text, -1);
        g_autofree char *start = g_utf8_substring(text, 0, MIN(length, SHOWN_CHARACTERS));
        json_object_set_new(entry, "what",
                            json_sprintf("%s%s", start, length > SHOWN_CHARACTERS ? "..." : ""));
    } else if (!details) {
        bool is_erased = json_is_true(json_object_get(entry, "erased"));
        json_object_set_new(entry, "what", json_string(is_erased ? "(erased)" : "(unreadable)"));
    }
}

/* One page, since a record may be far too long to hold. */
static bool list_entries(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    g_autoptr(json_t) reply = fields ? hd_remote_send(call, fields, NULL, NULL, error) : NULL;
    if (!reply) {
        return false;
    }
    const char *next = json_string_value(json_object_get(reply, "next"));
    const json_t *items = hd_call_has(call, "json") ? NULL : json_object_get(reply, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        summarize(json_array_get(items, i));
    }
    hd_output_reply(
        call, reply,
        HD_STRINGS("seq", "time", "who", "event", "outcome", "identity", "desktop", "what"));
    if (items && next) {
        fflush(stdout);
        fprintf(stderr, "There is more: add --cursor %" PRId64 "\n",
                g_ascii_strtoll(next, NULL, 10));
    }
    return true;
}

static bool export_entries(HdCall *call, GError **error) {
    const char *file = hd_call_argument(call, 0);
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    return fields && hd_remote_download(call, fields, file, error);
}

static bool print_checkpoint(HdCall *call, GError **error) {
    g_autoptr(json_t) reply = hd_remote_send(call, NULL, NULL, NULL, error);
    if (reply) {
        json_dumpf(reply, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
    }
    return reply != NULL;
}

static const char *input_path(const char *argument) {
    return strcmp(argument, "-") == 0 ? "/dev/stdin" : argument;
}

static bool read_checkpoints(HdAuditCheck *check, const char *path, GError **error) {
    g_autoptr(GBytes) content = hd_file_read(input_path(path), CHECKPOINTS_MAX_BYTES, error);
    if (!content) {
        return false;
    }
    /* A power cut can leave zeroes in a file that is appended to. */
    const char *text = g_bytes_get_data(content, NULL);
    if (strlen(text) < g_bytes_get_size(content)) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "%s has zeroes among its checkpoints: remove them with `tr -d '\\0'`", path);
    }
    return hd_audit_check_expect(check, text, error);
}

static bool verify_export(HdAuditCheck *check, const char *path, GError **error) {
    g_autoptr(FILE) file = fopen(input_path(path), "re");
    return file ? hd_audit_verify_export(check, file, error)
                : hd_fail_errno(error, "cannot open %s", path);
}

static void report(const HdCall *call, const HdAuditCheck *check, bool key_was_given) {
    g_autoptr(json_t) key = hd_audit_hex(&check->key, sizeof check->key);
    if (hd_call_has(call, "json")) {
        g_autoptr(json_t) reply = json_pack(
            "{s:b, s:I, s:I, s:I, s:b, s:O, s:I, s:o?, s:I}", "ok", true, "entries",
            (json_int_t)check->entries, "last_seq", (json_int_t)check->last_seq, "checkpoints",
            (json_int_t)check->checkpoints_met, "filtered", check->is_filtered, "public_key", key,
            "expired", (json_int_t)check->expired, "newest_expired",
            check->expired ? hd_json_time(check->newest_expired_ms) : NULL, "checkpoints_expired",
            (json_int_t)check->checkpoints_expired);
        hd_output_reply(call, reply, NULL);
        return;
    }
    printf("The %s is whole: %" PRId64 " entries, signed by %s.\n",
           check->is_filtered ? "filtered export" : "record", check->entries,
           json_string_value(key));
    if (check->expired > 0) {
        g_autofree char *newest = hd_clock_format(check->newest_expired_ms);
        printf("%" PRId64 " more have expired, the newest from %s.%s\n", check->expired, newest,
               check->kept_since_ms ? "" : " Give --retention to check that they were due.");
    }
    if (check->checkpoints_expired > 0) {
        printf("It holds %" PRId64 " of the checkpoints; the entries of the other %" PRId64
               " have expired.\n",
               check->checkpoints_met, check->checkpoints_expired);
    } else if (check->checkpoints_met > 0) {
        printf("It holds every checkpoint (%" PRId64 ").\n", check->checkpoints_met);
    } else if (!hd_call_argument(call, 0)) {
        puts("Without --checkpoint, a tail that was cut off would not show.");
    } else if (!key_was_given) {
        puts("That key is the file's own word: give --key to check whose it is.");
    }
}

static bool verify(HdCall *call, GError **error) {
    const char *file = hd_call_argument(call, 0);
    const char *key = hd_call_option(call, "key", NULL);
    const char *checkpoints = hd_call_option(call, "checkpoint", NULL);
    int64_t retention_s = 0;
    if (!hd_call_seconds(call, "retention", &retention_s, error)) {
        return false;
    }
    g_auto(HdAuditCheck) check = {0};
    if (hd_call_has(call, "retention")) {
        check.kept_since_ms = retention_s ? MAX(hd_clock_now_ms() - retention_s * 1000, 1) : 1;
    }
    bool ok =
        (!key || hd_audit_check_trust(&check, key, error)) &&
        (!checkpoints || read_checkpoints(&check, checkpoints, error)) &&
        (file ? verify_export(&check, file, error)
              : hd_audit_verify_home(&check, hd_call_home(call), hd_call_master_key(call), error));
    if (ok) {
        report(call, &check, key != NULL);
    }
    return ok;
}

// clang-format off
#define FILTERS                                                                                    \
    {"identity", "IDENTITY", "Only this identity's; an erased one goes by its id"},                \
    {"actor", "NAME", "Only what this agent, person or link's holder did"},                        \
    {"desktop", "DESKTOP", "Only this desktop's: an id, a name or IDENTITY/NAME"},                 \
    {"event", "NAME", "Only this event, such as exec or url.issue"},                               \
    {"outcome", "NAME", "Only started, ok, failed or refused"},                                    \
    {"since", "TIME", "From this RFC 3339 time or date on"},                                       \
    {"until", "TIME", "Before this time or date"},                                                 \
    {"cursor", "N", "Only what comes after this entry"}
// clang-format on

const HdCommand hd_commands_audit[] = {
    {
        .name = "audit list",
        .summary = "Show who did what, a page at a time",
        .options = HD_OPTIONS(FILTERS, {"order", "NAME", "oldest (the default) or newest first"},
                              {"limit", "N", "Entries in the page: 100, and 1000 at most"}),
        .examples = HD_STRINGS("hotdesk audit list --identity demo --order newest",
                               "hotdesk audit list --outcome refused --since 2026-01-31"),
        HD_REMOTE_WITH(list_entries, "GET", "/v1/audit"),
    },
    {
        .name = "audit export",
        .summary = "Write the record as signed JSON Lines, or as CSV",
        .arguments = "FILE",
        .details = "FILE may be - for standard output. It is not encrypted, and holds typed text.",
        .options = HD_OPTIONS(FILTERS, {"format", "NAME", "jsonl (the default) or csv"}),
        .examples = HD_STRINGS("hotdesk audit export all.jsonl",
                               "hotdesk audit export demo.jsonl --identity demo"),
        HD_REMOTE_WITH(export_entries, "GET", "/v1/audit/export"),
    },
    {
        .name = "audit checkpoint",
        .summary = "Print a line to keep elsewhere, by which a cut tail shows",
        .examples = HD_STRINGS("hotdesk audit checkpoint >> checkpoints.jsonl"),
        HD_REMOTE_WITH(print_checkpoint, "GET", "/v1/audit/checkpoint"),
    },
    {
        .name = "audit verify",
        .summary = "Check that the record, or an export of it, is whole",
        .arguments = "[EXPORT]",
        .details = "Without EXPORT it reads the home itself, whether or not its service runs.\n"
                   "The exit code is 0 if all is whole; otherwise the first fault is named.",
        .options = HD_OPTIONS({"checkpoint", "FILE", "One or more checkpoints that it must hold"},
                              {"key", "HEX", "The public key that must have signed it"},
                              {"retention", "SECONDS",
                               "Fail if a younger entry has expired, as 365d; 0 is for ever"}),
        .uses = HD_USES_HOME | HD_USES_MASTER_KEY | HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk audit verify --checkpoint checkpoints.jsonl",
                               "hotdesk audit verify all.jsonl --key \"$public_key\""),
        .run = verify,
    },
    {NULL},
};
