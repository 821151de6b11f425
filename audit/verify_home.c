/* Checks the record in a home's database, through a connection that cannot write. Unlike the
 * service, it must outlive a database that is damaged. */
#include "audit/verify.h"

#include "audit/tables.h"
#include "common/home.h"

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
    bool has_key_files; /* which a copy of the database alone lacks */
    HdId accounted_for;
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

static bool check_version(const Reader *reader, GError **error) {
    g_autofree char *version =
        ask(reader, "SELECT version FROM versions WHERE component = 'audit'", NULL, error);
    return version && (g_ascii_strtoll(version, NULL, 10) <= hd_audit_tables_version() ||
                       hd_fail(error, HD_ERROR_INCOMPATIBLE,
                               "this record was written by a later Hotdesk: upgrade Hotdesk"));
}

static bool find_key(Reader *reader, GError **error) {
    HdAuditCheck *check = reader->check;
    g_auto(HdCipherKey) master_key = {0};
    reader->has_key_files =
        hd_vault_load_master_key(reader->home, false, &master_key, check->has_key ? NULL : error);
    if (!check->has_key && reader->has_key_files) {
        HdAuditSigner signer;
        hd_audit_signer_derive(&master_key, &signer);
        check->key = signer.public_key;
        sodium_memzero(&signer, sizeof signer);
    }
    return check->has_key || reader->has_key_files;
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

/* Gives HdAuditLink. */
static GArray *read_batch(const Reader *reader, GError **error) {
    const HdAuditCheck *check = reader->check;
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(HdAuditLink));
    g_autoptr(sqlite3_stmt) query = NULL;
    int result = SQLITE_ERROR;
    sqlite3_prepare_v2(reader->database, HD_AUDIT_SELECT "WHERE seq >= ? ORDER BY seq LIMIT ?", -1,
                       &query, NULL);
    if (query) {
        sqlite3_bind_int64(query, 1, check->entries ? check->last_seq + 1 : INT64_MIN);
        sqlite3_bind_int(query, 2, BATCH_ENTRIES);
    }
    while (query && (result = sqlite3_step(query)) == SQLITE_ROW) {
        HdAuditLink link;
        g_bytes_unref(hd_audit_tables_read(query, &link));
        g_array_append_val(links, link);
    }
    return result == SQLITE_DONE || fail_to_read(reader, error) ? g_steal_pointer(&links) : NULL;
}

static bool check_entries(Reader *reader, GError **error) {
    for (;;) {
        g_autoptr(GArray) links = read_batch(reader, error);
        for (guint i = 0; links && i < links->len; i++) {
            const HdAuditLink *link = &g_array_index(links, HdAuditLink, i);
            if (!hd_audit_check_entry(reader->check, link, error) ||
                !check_readable(reader, link, error)) {
                return false;
            }
        }
        if (!links || links->len < BATCH_ENTRIES) {
            return links != NULL;
        }
    }
}

/* An entry that an index lacks would be left out of filtered lists. */
static bool check_indexes(const Reader *reader, GError **error) {
    g_autofree char *verdict = ask(reader, "PRAGMA integrity_check(audit)", NULL, error);
    return verdict &&
           (g_str_equal(verdict, "ok") ||
            hd_fail(error, HD_ERROR_DAMAGED, "the record's table is damaged: %s", verdict));
}

bool hd_audit_verify_home(HdAuditCheck *check, const char *home, GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_DATABASE);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no %s: give a service's --home", path);
    }
    g_autoptr(sqlite3) database = NULL;
    int opened = sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL);
    Reader reader = {check, home, database};
    if (opened != SQLITE_OK) {
        return fail_to_read(&reader, error);
    }
    sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
    return check_version(&reader, error) && find_key(&reader, error) &&
           check_entries(&reader, error) && hd_audit_check_end(check, error) &&
           check_indexes(&reader, error);
}
