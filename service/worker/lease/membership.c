#include "service/worker/lease/membership.h"

#include "common/file.h"
#include "common/home.h"
#include "service/worker/lease/lease.h"

#define MAGIC "hotdesk worker 1\n"

enum {
    FILE_MAX_BYTES = 256
};

static bool read_home_id(HdWorker *worker, GError **error) {
    g_autofree char *path = hd_home_path(worker->options->provisioner.home, HD_HOME_WORKER);
    g_autofree char *made = g_strconcat(MAGIC, hd_id_new("hom").text, "\n", NULL);
    g_autoptr(GBytes) content = g_file_test(path, G_FILE_TEST_EXISTS) ||
                                        hd_file_replace(path, made, strlen(made), 0600, error)
                                    ? hd_file_read(path, FILE_MAX_BYTES, error)
                                    : NULL;
    if (!content) {
        return false;
    }
    g_autofree char *text = g_strchomp(g_strdup(g_bytes_get_data(content, NULL)));
    if (!g_str_has_prefix(text, MAGIC) || !hd_id_is_valid(text + strlen(MAGIC), "hom")) {
        return hd_fail(error, HD_ERROR_DAMAGED, "%s is damaged, or is from a later Hotdesk", path);
    }
    worker->home_id = hd_id_from(text + strlen(MAGIC));
    return true;
}

static HD_WAITS bool rename_predecessor(HdWorker *worker, GError **error) {
    return hd_postgres_run(
        worker->fleet->postgres, error,
        "WITH old AS ("
        "  UPDATE workers SET name = left(name, 56) || '@' || right(home_id, 7), state = 'lost'"
        "  WHERE name = $1 AND home_id <> $2 AND lease_until < now() - $3 * interval '1 ms'"
        "  RETURNING name) "
        "UPDATE items SET worker = old.name FROM old WHERE worker = $1",
        "ssi", worker->name, worker->home_id.text,
        (int64_t)(HD_LEASE_WIND_DOWN_MS + HD_KEEPER_GRACE_MS));
}

HD_WAITS bool hd_membership_claim(HdWorker *worker, GError **error) {
    HdPostgres *postgres = worker->fleet->postgres;
    g_autoptr(json_t) rows =
        read_home_id(worker, error) && rename_predecessor(worker, error) &&
                hd_postgres_run(
                    postgres, error,
                    "INSERT INTO workers (name, home_id, state) VALUES ($1, $2, 'lost') "
                    "ON CONFLICT DO NOTHING",
                    "ss", worker->name, worker->home_id.text)
            ? hd_postgres_query(postgres, error, "SELECT name FROM workers WHERE home_id = $1", "s",
                                worker->home_id.text)
            : NULL;
    const char *name = hd_row_text(json_array_get(rows, 0), "name");
    if (rows && !name) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "another home is the worker %s, and its lease has not ended: choose another "
                       "name, or stop that worker and wait",
                       worker->name);
    }
    return rows && (g_str_equal(name, worker->name) ||
                    hd_fail(error, HD_ERROR_CONFLICT,
                            "the fleet knows this home as the worker %s: give that name", name));
}
