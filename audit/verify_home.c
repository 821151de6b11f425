/* Checks the record in a home's database, through a connection that cannot write. Unlike the
 * service, it must outlive a database that is damaged. */
#include "audit/verify.h"

#include "audit/gap_table.h"
#include "audit/tables.h"
#include "common/home.h"
#include "identity/master_key.h"

#include <inttypes.h>
#include <sodium.h>

enum {
    /* A reader holds back the service's log, so it lets go often. */
    BATCH_ENTRIES = 1000,
    BUSY_TIMEOUT_MS = 30000,
};

#define ERASURES "SELECT 1 FROM audit INDEXED BY audit_by_erasure WHERE "

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

typedef struct {
    HdAuditCheck *check;
    const char *home;
    sqlite3 *database;
    bool has_gap_table; /* which the first release did not make */
    bool has_key_files; /* which a copy of the database alone lacks */
    HdId accounted_for;
    /* Apart from the check's `last_seq`, so that a row that was put into a gap is read too. */
    int64_t next_row;
} Reader;

static bool fail_to_read(const Reader *reader, GError **error) {
    return hd_fail(error, HD_ERROR_DAMAGED, "cannot read the audit record in %s: %s", reader->home,
                   sqlite3_errmsg(reader->database));
}

/* The first column of the first row; empty if there is none, and NULL on failure. */
static char *ask(const Reader *reader, const char *sql, const char *const *values, GError **error) {
    g_autoptr(sqlite3_stmt) query = NULL;
    sqlite3_prepare_v2(reader->database, sql, -1, &query, NULL);
    for (int i = 0; query && values && values[i]; i++) {
        sqlite3_bind_text(query, i + 1, values[i], -1, SQLITE_STATIC);
    }
    int result = query ? sqlite3_step(query) : SQLITE_ERROR;
    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        fail_to_read(reader, error);
        return NULL;
    }
    return g_strdup(result == SQLITE_ROW ? hd_query_text(query, 0) : "");
}

/* 0 if the component has no tables, and -1 on failure. */
static int64_t read_version(const Reader *reader, const char *component, int64_t known,
                            GError **error) {
    g_autofree char *text = ask(reader, "SELECT version FROM versions WHERE component = ?",
                                HD_STRINGS(component), error);
    int64_t version = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    bool ok = text && (version <= known ||
                       hd_fail(error, HD_ERROR_INCOMPATIBLE,
                               "this record was written by a later Hotdesk: upgrade Hotdesk"));
    return ok ? MAX(version, 0) : -1;
}

static bool check_versions(Reader *reader, GError **error) {
    if (read_version(reader, "audit", hd_audit_tables_version(), error) < 0) {
        return false;
    }
    int64_t version = read_version(reader, HD_AUDIT_GAPS_COMPONENT, hd_audit_gaps_version(), error);
    reader->has_gap_table = version > 0;
    return version >= 0;
}

static bool find_key(Reader *reader, const char *outside, GError **error) {
    HdAuditCheck *check = reader->check;
    g_autofree char *path = hd_home_path(reader->home, HD_HOME_MASTER_KEY);
    reader->has_key_files = g_file_test(path, G_FILE_TEST_EXISTS);
    if (check->has_key) {
        return true;
    }
    g_auto(HdCipherKey) master_key = {0};
    if (!hd_master_key_load(reader->home, outside, &master_key, error)) {
        g_prefix_error(error, "without --key or --checkpoint, the master key is needed: ");
        return false;
    }
    HdAuditSigner signer;
    hd_audit_signer_derive(&master_key, &signer);
    check->key = signer.public_key;
    sodium_memzero(&signer, sizeof signer);
    return true;
}

/* Taking a key away hides content as well as an edit would, so each must have its erasure. */
static bool check_readable(Reader *reader, const HdAuditLink *link, GError **error) {
    const char *id = link->sealed_for.text;
    if (g_str_equal(id, reader->accounted_for.text)) {
        return true;
    }
    reader->accounted_for = link->sealed_for;
    bool is_identity = hd_id_is_valid(id, "idn");
    g_autofree char *path = hd_home_path(reader->home, HD_HOME_IDENTITIES, id, HD_HOME_DATA_KEY);
    if (is_identity && (!reader->has_key_files || g_file_test(path, G_FILE_TEST_EXISTS))) {
        return true;
    }
    g_autofree char *found =
        ask(reader,
            "SELECT 1 FROM desktop_keys WHERE desktop_id = ?1 UNION ALL " ERASURES
            "event = 'desktop.erased' AND desktop_id = ?1 UNION ALL " ERASURES
            "event = 'identity.erased' AND desktop_id = '' AND identity_id = ?2",
            HD_STRINGS(id, link->identity_id.text), error);
    return found && (*found || hd_fail(error, HD_ERROR_DAMAGED,
                                       "entry %" PRId64 " cannot be read: the key of %s is gone, "
                                       "and no erasure of it is recorded",
                                       link->seq, id));
}

static sqlite3_stmt *select_from(const Reader *reader, const char *sql, int64_t seq) {
    sqlite3_stmt *query = NULL;
    if (sqlite3_prepare_v2(reader->database, sql, -1, &query, NULL) == SQLITE_OK) {
        sqlite3_bind_int64(query, 1, seq);
    }
    return query;
}

static int step(sqlite3_stmt *query) {
    return query ? sqlite3_step(query) : SQLITE_ERROR;
}

static bool check_row(Reader *reader, sqlite3_stmt *entries, GError **error) {
    HdAuditLink link;
    g_bytes_unref(hd_audit_tables_read(entries, &link));
    if (!hd_audit_check_entry(reader->check, &link, error)) {
        return false;
    }
    reader->next_row = link.seq + 1;
    return check_readable(reader, &link, error);
}

/* Checks the next entries and gaps in the order of their numbers. While a query is open, all see
 * the same moment of the database. */
static bool check_batch(Reader *reader, bool *is_over, GError **error) {
    HdAuditCheck *check = reader->check;
    g_autoptr(sqlite3_stmt) entries =
        select_from(reader, HD_AUDIT_SELECT "WHERE seq >= ? ORDER BY seq", reader->next_row);
    int entry_step = step(entries), gap_step = SQLITE_DONE;
    g_autoptr(sqlite3_stmt) gaps = NULL;
    if (reader->has_gap_table && entry_step != SQLITE_ERROR) {
        gaps = select_from(reader, HD_AUDIT_SELECT_GAPS, check->last_seq + 1);
        gap_step = step(gaps);
    }
    for (int count = 0; count < BATCH_ENTRIES; count++) {
        bool has_entry = entry_step == SQLITE_ROW, has_gap = gap_step == SQLITE_ROW;
        if ((!has_entry && entry_step != SQLITE_DONE) || (!has_gap && gap_step != SQLITE_DONE)) {
            return fail_to_read(reader, error);
        }
        if (has_gap && (!has_entry || hd_query_int(gaps, 0) < hd_query_int(entries, 0))) {
            HdAuditGap gap = hd_audit_gaps_read(gaps);
            if (!hd_audit_check_gap(check, &gap, error)) {
                return false;
            }
            gap_step = step(gaps);
        } else if (!has_entry) {
            *is_over = true;
            return true;
        } else if (check_row(reader, entries, error)) {
            entry_step = step(entries);
        } else {
            return false;
        }
    }
    return true;
}

static bool check_entries(Reader *reader, GError **error) {
    bool ok = true;
    for (bool is_over = false; ok && !is_over;) {
        ok = check_batch(reader, &is_over, error);
    }
    return ok;
}

/* An entry that an index lacks would be left out of filtered lists. */
static bool check_indexes(const Reader *reader, GError **error) {
    g_autofree char *verdict = ask(reader, "PRAGMA integrity_check(audit)", NULL, error);
    return verdict &&
           (g_str_equal(verdict, "ok") ||
            hd_fail(error, HD_ERROR_DAMAGED, "the record's table is damaged: %s", verdict));
}

bool hd_audit_verify_home(HdAuditCheck *check, const char *home, const char *master_key,
                          GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_DATABASE);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no %s: give a service's --home", path);
    }
    g_autoptr(sqlite3) database = NULL;
    int opened = sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL);
    Reader reader = {check, home, database, .next_row = INT64_MIN};
    if (opened != SQLITE_OK) {
        return fail_to_read(&reader, error);
    }
    sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
    return check_versions(&reader, error) && find_key(&reader, master_key, error) &&
           check_entries(&reader, error) && hd_audit_check_end(check, error) &&
           check_indexes(&reader, error);
}
