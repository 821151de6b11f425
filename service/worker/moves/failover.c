#include "service/worker/moves/private.h"

/* One item of a lost worker's that can go on here, or all the jobs of one identity. The lock on the
 * lost worker's row makes its return wait, so it learns of all that was taken. A desktop that would
 * run goes to a worker with room, if there is any. */
static const char take_one[] =
    "WITH chosen AS ("
    "  SELECT item.id, item.kind, item.identity_id, item.worker, fallback.id AS fallback_id"
    "  FROM workers AS lost JOIN items AS item ON item.worker = lost.name"
    "  JOIN workers AS me ON me.name = $1 AND me.state = 'ready'"
    "  LEFT JOIN arrivals ON arrivals.id = item.id"
    "  LEFT JOIN LATERAL ("
    "    SELECT id FROM store_copies JOIN items USING (id)"
    "    WHERE item.kind = 'desktop' AND arrivals.id IS NULL AND is_whole AND"
    "      items.kind = 'snapshot' AND (desktop_id = item.id OR id = item.document ->> "
    "'forked_from')"
    "    ORDER BY items.created_ms DESC LIMIT 1) AS fallback ON true"
    "  LEFT JOIN store_copies AS copy"
    "    ON copy.id = coalesce(fallback.id, arrivals.fallback_id, item.id) AND copy.is_whole"
    "  WHERE lost.state = 'lost' AND can_run(me.cpu, copy.hardware) AND"
    "    (arrivals.id IS NOT NULL OR fallback.id IS NOT NULL OR item.kind = 'job' OR"
    "     item.kind = 'snapshot' AND copy.id IS NOT NULL) AND"
    "    (item.kind <> 'desktop' OR me.free_desktops > 0 OR NOT EXISTS ("
    "      SELECT FROM workers WHERE " HD_SQL_IS_READY " AND"
    "        free_desktops > 0 AND can_run(cpu, copy.hardware)))"
    "  ORDER BY item.kind <> 'desktop', item.kind = 'job', item.created_ms LIMIT 1"
    "  FOR SHARE OF lost FOR UPDATE OF item SKIP LOCKED),"
    "taken AS ("
    "  UPDATE items SET worker = $1, epoch = epoch + 1, is_moving = true FROM chosen"
    "  WHERE items.worker = chosen.worker AND (items.id = chosen.id OR"
    "    (items.kind, chosen.kind, items.identity_id) = ('job', 'job', chosen.identity_id))"
    "  RETURNING items.id, chosen.worker, chosen.fallback_id),"
    "noted AS (INSERT INTO arrivals SELECT * FROM taken ON CONFLICT DO NOTHING) "
    "SELECT id, worker FROM taken";

static const char mark_stranded[] =
    "UPDATE items SET document = document || jsonb_build_object('state', 'failed',"
    "  'cause', 'worker_lost', 'reason', 'its worker is lost, and it has no replicated snapshot "
    "that another can run') "
    "WHERE kind = 'desktop' AND worker IN (SELECT name FROM workers WHERE state = 'lost' FOR "
    "SHARE) "
    "AND document ->> 'cause' IS DISTINCT FROM 'worker_lost'";

HD_WAITS bool hd_moves_fail_over(HdWorker *worker, GError **error) {
    for (;;) {
        g_autoptr(json_t) taken =
            hd_postgres_query(worker->fleet->postgres, error, take_one, "s", worker->name);
        if (json_array_size(taken) == 0) {
            return taken && hd_postgres_run(worker->fleet->postgres, error, mark_stranded, "");
        }
        const json_t *first = json_array_get(taken, 0);
        g_message("taking %s over from the lost worker %s", hd_row_text(first, "id"),
                  hd_row_text(first, "worker"));
        if (!hd_moves_settle(worker, error)) {
            return false;
        }
    }
}
