/* Adds entries like those of typed actions to a home's audit record, and prints what each cost.
 * Usage: audit_fill HOME COUNT */
#include "audit/audit.h"
#include "common/home.h"
#include "common/task.h"
#include "identity/key.h"

#include <stdio.h>

enum {
    IDENTITIES = 100,
    DESKTOPS = 1000,
    ENTRIES_BETWEEN_WAITS = 2, /* an action's */
};

typedef struct {
    const char *home;
    GArray *costs_us;
    guint count;
    GError *failure;
} Filling;

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static HD_WAITS void fill(void *data) {
    Filling *filling = data;
    GError **error = &filling->failure;
    g_autofree char *path = hd_home_path(filling->home, HD_HOME_DATABASE);
    g_autoptr(HdDatabase) database = hd_database_open(path, error);
    g_autoptr(HdIdentityStore) store =
        database ? hd_identity_store_open(database, filling->home, hd_clock_now_ms(), error) : NULL;
    g_autoptr(HdAudit) audit = store ? hd_audit_open(database, store, filling->home, error) : NULL;
    HdActor actors[IDENTITIES] = {0};
    HdId desktops[DESKTOPS];
    for (int i = 0; store && !*error && i < IDENTITIES; i++) {
        g_autofree char *name = g_strdup_printf("agent%d", i);
        actors[i].key_id = hd_id_new("key");
        hd_identity_create(store, HD_IDENTITY_AGENT, name, 1, &actors[i].identity, error);
    }
    for (int i = 0; i < DESKTOPS; i++) {
        desktops[i] = hd_id_new("dsk");
    }
    g_autoptr(json_t) details = json_pack("{s:s, s:s}", "action", "type", "text", "4711\n");
    for (guint i = 0; !*error && i < filling->count; i++) {
        int desktop = g_random_int_range(0, DESKTOPS);
        const HdActor *actor = &actors[desktop % IDENTITIES];
        HdAuditEntry entry = {actor,
                              i % 10000 ? "act" : "exec",
                              {actor->identity.id.text, desktops[desktop].text},
                              .details = details};
        int64_t started_us = g_get_monotonic_time();
        hd_audit_add(audit, &entry, error);
        int cost_us = (int)(g_get_monotonic_time() - started_us);
        g_array_append_val(filling->costs_us, cost_us);
        if (i % ENTRIES_BETWEEN_WAITS == 0) {
            hd_task_sleep_ms(0);
        }
    }
}

int main(int argc, char **argv) {
    g_autoptr(GArray) costs_us = g_array_new(FALSE, FALSE, sizeof(int));
    Filling filling = {argv[1], costs_us,
                       argc == 3 ? (guint)g_ascii_strtoull(argv[2], NULL, 10) : 0};
    if (filling.count == 0) {
        fputs("Usage: audit_fill HOME COUNT\n", stderr);
        return 2;
    }
    hd_task_run(fill, &filling);
    if (filling.failure) {
        fprintf(stderr, "%s\n", filling.failure->message);
        return 1;
    }
    g_array_sort(costs_us, compare);
    const int *sorted = (const int *)costs_us->data;
    guint count = costs_us->len;
    printf("%d %d %d\n", sorted[count / 2], sorted[count - 1 - count / 100],
           sorted[count - 1 - count / 1000]);
    return 0;
}
