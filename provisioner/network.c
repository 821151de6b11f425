#include "provisioner/network.h"

#include "audit/events/network.h"
#include "provisioner/private.h"

static const char *const migrations[] = {
    /* An identity's rules have an empty desktop_id. */
    "CREATE TABLE network_rules ("
    "  identity_id TEXT NOT NULL, desktop_id TEXT NOT NULL, rules TEXT NOT NULL,"
    "  PRIMARY KEY (identity_id, desktop_id)) STRICT;"
    "CREATE TABLE network_traffic ("
    "  desktop_id TEXT PRIMARY KEY, identity_id TEXT NOT NULL, sent_ms INTEGER NOT NULL,"
    "  may_be_late INTEGER NOT NULL) STRICT",
    NULL,
};

bool hd_network_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "network", migrations, error);
}

HdRules *hd_network_rules_get(HdProvisioner *provisioner, const char *identity_id,
                              const char *desktop_id, bool *is_own) {
    g_autoptr(HdQuery) query = hd_database_query(
        provisioner->database,
        "SELECT rules, desktop_id != '' FROM network_rules "
        "WHERE identity_id = ? AND desktop_id IN ('', ?) ORDER BY desktop_id DESC",
        "ss", identity_id, desktop_id);
    bool found = hd_query_next(query);
    if (is_own) {
        *is_own = found && hd_query_int(query, 1);
    }
    const char *text = found ? hd_query_text(query, 0) : "{}";
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) json = hd_json_parse(text, strlen(text), &failure);
    HdRules *rules = json ? hd_rules_from_json(json, &failure) : NULL;
    if (!rules) {
        g_warning("%s: its network is closed, as its stored rules cannot be read: %s",
                  desktop_id ? desktop_id : identity_id, failure->message);
        return hd_rules_from_json(NULL, NULL);
    }
    return rules;
}

static bool store_rules(HdDatabase *database, const char *identity_id, const char *desktop_id,
                        const HdRules *rules, GError **error) {
    if (!rules) {
        return hd_database_run(database, error,
                               "DELETE FROM network_rules WHERE identity_id = ? AND desktop_id = ?",
                               "ss", identity_id, desktop_id);
    }
    g_autoptr(json_t) json = hd_rules_to_json(rules);
    g_autofree char *text = hd_json_dump(json);
    return hd_database_run(database, error, "REPLACE INTO network_rules VALUES (?, ?, ?)", "sss",
                           identity_id, desktop_id, text);
}

HD_WAITS void hd_network_rules_enforce(HdProvisioner *provisioner, const char *identity_id,
                                       const char *desktop_id) {
    g_autoptr(GPtrArray) reached = hd_desktops_new();
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        const HdDesktopRecord *record = &desktop->record;
        if (desktop_id ? g_str_equal(record->id.text, desktop_id)
                       : g_str_equal(record->identity_id.text, identity_id)) {
            g_autoptr(HdRules) present =
                hd_network_rules_get(provisioner, identity_id, record->id.text, NULL);
            hd_network_set_rules(desktop->network, present);
            g_ptr_array_add(reached, hd_desktop_ref(desktop));
        }
    }
    for (guint i = 0; i < reached->len; i++) {
        hd_network_enforce(((HdDesktop *)reached->pdata[i])->network);
    }
}

HD_WAITS bool hd_network_rules_set(HdProvisioner *provisioner, const char *identity_id,
                                   const char *desktop_id, HdRules *rules, GError **error) {
    if (desktop_id && !hd_provisioner_find(provisioner, desktop_id)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "the desktop %s was deleted", desktop_id);
    }
    if (!store_rules(provisioner->database, identity_id, desktop_id ? desktop_id : "", rules,
                     error)) {
        return false;
    }
    hd_network_rules_enforce(provisioner, identity_id, desktop_id);
    return hd_database_sync(provisioner->database, error);
}

bool hd_network_forget(HdProvisioner *provisioner, const char *id, GError **error) {
    return hd_database_run(provisioner->database, error,
                           "DELETE FROM network_rules WHERE ? IN (identity_id, desktop_id)", "s",
                           id) &&
           hd_database_run(provisioner->database, error,
                           "DELETE FROM network_traffic WHERE ? IN (identity_id, desktop_id)", "s",
                           id);
}

static bool store_sent(HdSent sent, void *data) {
    const HdDesktop *desktop = data;
    return !desktop->deleted &&
           hd_database_run(desktop->provisioner->database, NULL,
                           "REPLACE INTO network_traffic VALUES (?, ?, ?, ?)", "ssii",
                           desktop->record.id.text, desktop->record.identity_id.text, sent.sent_ms,
                           (int64_t)sent.may_be_late);
}

static HdSent load_sent(const HdDesktop *desktop) {
    g_autoptr(HdQuery) query =
        hd_database_query(desktop->provisioner->database,
                          "SELECT sent_ms, may_be_late FROM network_traffic WHERE desktop_id = ?",
                          "s", desktop->record.id.text);
    return hd_query_next(query) ? (HdSent){hd_query_int(query, 0), hd_query_int(query, 1) != 0}
                                : (HdSent){0};
}

/* A desktop that is gone may have been erased, and nothing more must be stored about it. */
static bool record_event(const HdNetworkEvent *event, void *data) {
    const HdDesktop *desktop = data;
    HdTarget target = {desktop->record.identity_id.text, desktop->record.id.text};
    return !desktop->deleted &&
           hd_audit_network(desktop->provisioner->options.audit, target, event);
}

HdNetwork *hd_desktop_network_new(HdDesktop *desktop) {
    const HdDesktopRecord *record = &desktop->record;
    g_autoptr(HdRules) rules =
        hd_network_rules_get(desktop->provisioner, record->identity_id.text, record->id.text, NULL);
    return hd_network_new(&(HdNetworkOwner){record_event, store_sent, desktop, record->id.text},
                          rules, load_sent(desktop));
}
