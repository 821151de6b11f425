#include "service/jobs/facts.h"

#include "identity/vault.h"

GBytes *hd_json_seal(const HdCipherKey *key, const char *context, const json_t *value) {
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    return hd_vault_seal(key, context, text, strlen(text));
}

json_t *hd_json_unseal(const HdCipherKey *key, const char *context, GBytes *sealed,
                       GError **error) {
    g_autoptr(GBytes) text = hd_vault_open(key, context, sealed, error);
    return text ? json_loads(g_bytes_get_data(text, NULL), JSON_DECODE_ANY, NULL) : NULL;
}

static const char *id_of(HdSubject subject) {
    return subject.run_id       ? subject.run_id
           : subject.desktop_id ? subject.desktop_id
                                : subject.job_id;
}

/* Part of the stored format, as it is authenticated with the value. */
static char *context_of(HdSubject subject, const char *name) {
    return g_strdup_printf("the fact %s of %s in %s", name, id_of(subject), subject.job_id);
}

json_t *hd_fact_get(HdApi *api, HdSubject subject, const char *name, GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        api->database, "SELECT sealed FROM job_facts WHERE job_id = ? AND subject = ? AND name = ?",
        "sss", subject.job_id, id_of(subject), name);
    if (!hd_query_next(query)) {
        return json_null();
    }
    g_autoptr(GBytes) sealed = hd_query_bytes(query, 0);
    g_autofree char *context = context_of(subject, name);
    g_auto(HdCipherKey) key = {0};
    return hd_vault_load_data_key(api->identities, subject.identity_id, &key, error)
               ? hd_json_unseal(&key, context, sealed, error)
               : NULL;
}

bool hd_fact_set(HdApi *api, HdSubject subject, const char *name, const json_t *value,
                 GError **error) {
    if (!value) {
        return hd_database_run(
            api->database, error,
            "DELETE FROM job_facts WHERE job_id = ? AND subject = ? AND name = ?", "sss",
            subject.job_id, id_of(subject), name);
    }
    g_auto(HdCipherKey) key = {0};
    if (!hd_vault_load_data_key(api->identities, subject.identity_id, &key, error)) {
        return false;
    }
    g_autofree char *context = context_of(subject, name);
    g_autoptr(GBytes) sealed = hd_json_seal(&key, context, value);
    return hd_database_run(api->database, error, "REPLACE INTO job_facts VALUES (?, ?, ?, ?, ?, ?)",
                           "sssssb", subject.job_id, id_of(subject), name, subject.run_id,
                           subject.desktop_id, g_bytes_get_data(sealed, NULL),
                           g_bytes_get_size(sealed));
}
