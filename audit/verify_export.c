/* Checks an export, a line at a time. */
#include "audit/verify.h"

#include "audit/json.h"

#include <inttypes.h>
#include <sodium.h>

enum {
    /* The largest details, with every byte escaped. */
    LINE_MAX_BYTES = 16 * 1024 * 1024
};

typedef struct {
    FILE *file;
    char *line;
    int64_t number;
    crypto_generichash_state hash; /* of the lines before this one */
} Lines;

static json_t *next_line(Lines *lines, GError **error) {
    crypto_generichash_update(&lines->hash, (const unsigned char *)lines->line,
                              strlen(lines->line));
    lines->number++;
    if (!fgets(lines->line, LINE_MAX_BYTES, lines->file)) {
        if (ferror(lines->file)) {
            hd_error_set_errno(error, "cannot read the export");
        } else {
            hd_error_set(error, HD_ERROR_DAMAGED, "the export is cut: it lacks its last line");
        }
        return NULL;
    }
    json_t *json = g_str_has_suffix(lines->line, "\n") ? json_loads(lines->line, 0, NULL) : NULL;
    if (!json) {
        hd_error_set(error, HD_ERROR_DAMAGED, "line %" PRId64 " is cut short, or is no JSON",
                     lines->number);
    }
    return json;
}

static bool check_header(HdAuditCheck *check, Lines *lines, GError **error) {
    g_autoptr(json_t) header = next_line(lines, NULL);
    const char *format = json_string_value(json_object_get(header, "format"));
    if (g_strcmp0(format, HD_AUDIT_EXPORT_FORMAT) != 0) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the file does not begin as those from `hotdesk audit export` do");
    }
    json_int_t version = json_integer_value(json_object_get(header, "version"));
    if (version != HD_AUDIT_VERSION && version != HD_AUDIT_EXPORT_WITH_GAPS) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "this export was written by a later Hotdesk: upgrade Hotdesk");
    }
    check->is_filtered = json_object_size(json_object_get(header, "filter")) > 0;
    return hd_audit_check_trust(check, json_string_value(json_object_get(header, "public_key")),
                                error);
}

static bool check_last_line(const HdAuditCheck *check, Lines *lines, const json_t *last,
                            GError **error) {
    HdAuditHash hash;
    HdAuditSignature signature;
    crypto_generichash_final(&lines->hash, hash.bytes, sizeof hash);
    const char *hex = json_string_value(json_object_get(last, "end"));
    if (json_object_size(last) != 1 || !hd_audit_unhex(hex, &signature, sizeof signature) ||
        !hd_audit_is_signed(&check->key, &hash, &signature)) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "lines were changed, added or removed: the export's signature is wrong");
    }
    return fgetc(lines->file) == EOF ||
           hd_fail(error, HD_ERROR_DAMAGED, "something was added after the export's last line");
}

static bool check_line(HdAuditCheck *check, const Lines *lines, const json_t *json,
                       GError **error) {
    HdAuditLink link;
    HdAuditGap gap;
    if (hd_audit_gap_from_json(json, &gap)) {
        return hd_audit_check_gap(check, &gap, error);
    }
    return hd_audit_from_json(json, &link)
               ? hd_audit_check_entry(check, &link, error)
               : hd_fail(error, HD_ERROR_DAMAGED, "line %" PRId64 " is no entry", lines->number);
}

bool hd_audit_verify_export(HdAuditCheck *check, FILE *file, GError **error) {
    g_autofree char *buffer = g_malloc0(LINE_MAX_BYTES);
    Lines lines = {file, buffer};
    crypto_generichash_init(&lines.hash, NULL, 0, sizeof(HdAuditHash));
    for (bool ok = check_header(check, &lines, error); ok;) {
        g_autoptr(json_t) json = next_line(&lines, error);
        if (json_object_get(json, "end")) {
            return check_last_line(check, &lines, json, error) && hd_audit_check_end(check, error);
        }
        ok = json && check_line(check, &lines, json, error);
    }
    return false;
}
