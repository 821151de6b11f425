/* This part's tables and functions in PostgreSQL. What takes several statements is a function, so
 * that it costs one round trip and holds no lock across the network. */
#include "service/worker/items/private.h"

#define ITEMS                                                                                      \
    "CREATE SEQUENCE item_numbers;"                                                                \
    "ALTER TABLE items ADD parent_id text REFERENCES items ON DELETE CASCADE,"                     \
    "  ADD number bigint NOT NULL DEFAULT nextval('item_numbers'),"                                \
    "  ADD position bigint GENERATED ALWAYS AS (created_ms * 1000000 + number % 1000000) STORED,"  \
    "  ADD tags jsonb NOT NULL DEFAULT '[]', ADD bytes bigint NOT NULL DEFAULT 0,"                 \
    "  ADD listed_until_ms bigint NOT NULL DEFAULT 9223372036854775807;"                           \
    "CREATE INDEX items_in_order ON items (kind, position);"                                       \
    "CREATE INDEX items_by_identity ON items (kind, identity_id, position);"                       \
    "CREATE INDEX items_by_parent ON items (parent_id) WHERE parent_id IS NOT NULL;"               \
    "CREATE INDEX items_by_tag ON items USING gin (tags jsonb_path_ops) WITH (fastupdate = off);"  \
    "CREATE FUNCTION move_children() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"                 \
    "  UPDATE items SET worker = NEW.worker, epoch = NEW.epoch, is_moving = NEW.is_moving"         \
    "    WHERE parent_id = NEW.id;"                                                                \
    "  RETURN NULL; END $$;"                                                                       \
    "CREATE TRIGGER move_children AFTER UPDATE OF worker, is_moving ON items"                      \
    "  FOR EACH ROW EXECUTE FUNCTION move_children();"

#define WORKER "worker text NOT NULL REFERENCES workers ON UPDATE CASCADE ON DELETE CASCADE"

#define REPORTS                                                                                    \
    "CREATE SEQUENCE catch_ups;"                                                                   \
    "CREATE TABLE reports (" WORKER " PRIMARY KEY, caught_up bigint NOT NULL DEFAULT 0,"           \
    "  pools jsonb NOT NULL DEFAULT '{}');"                                                        \
    "CREATE TABLE space_used (identity_id text, " WORKER ", disk_bytes bigint NOT NULL,"           \
    "  memory_bytes bigint NOT NULL, PRIMARY KEY (identity_id, worker));"                          \
    "CREATE INDEX space_used_by_worker ON space_used (worker);"                                    \
    "CREATE VIEW live_workers AS SELECT name FROM workers"                                         \
    "  WHERE state <> 'lost' AND lease_until > now();"

/* It looks at the 8 workers with the most room, so its cost does not grow with the fleet. What they
 * report lags, so it draws lots among them, weighted by room, and thrice that for a ready pool. An
 * image that is not pushed needs a worker that has it. If no CPU will do, any worker may say why.
 */
#define PLACE                                                                                      \
    "CREATE INDEX workers_by_room ON workers (free_desktops);"                                     \
    "CREATE FUNCTION place_desktop(image text, snapshot_id text, passed jsonb, least_room bigint)" \
    "    RETURNS text LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan"                   \
    "    SET enable_seqscan = off SET enable_bitmapscan = off AS $$"                               \
    "  DECLARE found_name text; needs jsonb[] := ARRAY("                                           \
    "    SELECT hardware FROM store_images WHERE name = image AND NOT is_deleted"                  \
    "    UNION ALL SELECT hardware FROM store_copies WHERE id = snapshot_id AND is_whole); BEGIN"  \
    "  WITH fit AS NOT MATERIALIZED (SELECT name, free_desktops AS room FROM workers"              \
    "    WHERE state = 'ready' AND lease_until > now() AND free_desktops >= least_room"            \
    "      AND NOT passed ? name AND (needs = '{}' OR"                                             \
    "        (SELECT bool_or(can_run(cpu, need)) FROM unnest(needs) AS need)))"                    \
    "  SELECT name INTO found_name FROM ("                                                         \
    "    SELECT *, true AS is_near FROM fit"                                                       \
    "      WHERE name = (SELECT worker FROM items WHERE id = snapshot_id)"                         \
    "    UNION ALL (SELECT *, false FROM fit ORDER BY room DESC LIMIT 8)) AS chosen,"              \
    "    LATERAL (SELECT (SELECT (pools ->> image)::int FROM reports WHERE worker = name)"         \
    "      AS pooled OFFSET 0) AS report"                                                          \
    "  ORDER BY pooled IS NULL AND needs = '{}', room = 0, NOT is_near,"                           \
    "    -ln(1 - random()) / greatest(room, 1) / CASE WHEN pooled > 0 THEN 3 ELSE 1 END LIMIT 1;"  \
    "  IF found_name IS NULL AND needs <> '{}' AND least_room = 0 THEN"                            \
    "    RETURN place_desktop(NULL, NULL, passed, 0);"                                             \
    "  END IF; RETURN found_name; END $$;"

/* A row that was published before is never added again: the fleet may have deleted it since. */
#define PUBLISH                                                                                    \
    "CREATE FUNCTION publish_items(me text, changes jsonb, released jsonb) RETURNS void"           \
    "    LANGUAGE plpgsql AS $$ DECLARE change record; BEGIN"                                      \
    "  FOR change IN SELECT * FROM jsonb_to_recordset(changes) AS (id text, kind text,"            \
    "      is_new boolean, identity_id text, name text, parent_id text, created_ms bigint,"        \
    "      tags jsonb, bytes bigint, listed_until_ms bigint, document jsonb) LOOP"                 \
    "    IF change.document IS NULL THEN"                                                          \
    "      DELETE FROM items WHERE id = change.id AND worker = me AND NOT is_moving;"              \
    "      CONTINUE;"                                                                              \
    "    END IF;"                                                                                  \
    "    UPDATE items SET tags = change.tags, bytes = change.bytes, document = change.document,"   \
    "      listed_until_ms = change.listed_until_ms WHERE id = change.id AND worker = me;"         \
    "    IF NOT FOUND AND change.is_new AND (change.parent_id IS NULL OR EXISTS ("                 \
    "        SELECT FROM items WHERE id = change.parent_id AND worker = me FOR SHARE)) THEN"       \
    "      INSERT INTO items (id, kind, identity_id, name, worker, parent_id, created_ms, tags,"   \
    "        bytes, listed_until_ms, document) VALUES (change.id, change.kind,"                    \
    "        change.identity_id, change.name, me, change.parent_id, change.created_ms,"            \
    "        change.tags, change.bytes, change.listed_until_ms, change.document)"                  \
    "        ON CONFLICT DO NOTHING;"                                                              \
    "    END IF;"                                                                                  \
    "  END LOOP;"                                                                                  \
    "  DELETE FROM reservations WHERE id IN (SELECT jsonb_array_elements_text(released));"         \
    "END $$;"

/* An item takes its reservation's place in one commit, so one statement sees either. All of an
 * identity's jobs are kept together, so any of them holds the name of a new one. */
#define RESERVE                                                                                    \
    "CREATE TABLE reservations (id text PRIMARY KEY, " WORKER ", kind text NOT NULL,"              \
    "  identity_id text NOT NULL, name text, count bigint NOT NULL,"                               \
    "  made timestamptz NOT NULL DEFAULT now());"                                                  \
    "CREATE VIEW holdings AS SELECT kind, identity_id, name, worker, id, 1 AS count FROM items"    \
    "  UNION ALL SELECT kind, identity_id, name, worker, NULL, count FROM reservations"            \
    "    WHERE made > now() - interval '1 hour'"                                                   \
    "      AND EXISTS (SELECT FROM live_workers WHERE name = worker);"                             \
    "CREATE FUNCTION find_holder(of_kind text, owner text, wanted text, OUT holder text,"          \
    "    OUT item_id text) LANGUAGE plpgsql AS $$ BEGIN"                                           \
    "  SELECT worker, id INTO holder, item_id FROM holdings"                                       \
    "    WHERE kind = of_kind AND identity_id = owner AND name = wanted ORDER BY id LIMIT 1;"      \
    "  IF holder IS NULL AND of_kind = 'job' THEN"                                                 \
    "    SELECT worker INTO holder FROM holdings"                                                  \
    "      WHERE kind = of_kind AND identity_id = owner ORDER BY id LIMIT 1;"                      \
    "  END IF; END $$;"                                                                            \
    "CREATE FUNCTION reserve(new_id text, me text, of_kind text, owner text, wanted text,"         \
    "    more bigint, quota bigint, OUT holder text, OUT item_id text, OUT used bigint)"           \
    "    LANGUAGE plpgsql AS $$ BEGIN"                                                             \
    "  PERFORM pg_advisory_xact_lock(hashtext('hotdesk reservations'), hashtext(owner));"          \
    "  SELECT * INTO holder, item_id FROM find_holder(of_kind, owner, wanted);"                    \
    "  SELECT count(DISTINCT name) + coalesce(sum(count) FILTER (WHERE name IS NULL), 0)"          \
    "    INTO used FROM holdings WHERE holder IS NULL AND kind = of_kind AND identity_id = owner;" \
    "  IF holder = me OR (holder IS NULL AND used + more <= quota) THEN"                           \
    "    INSERT INTO reservations VALUES (new_id, me, of_kind, owner, wanted, more);"              \
    "  END IF; END $$;"

/* A row without `sealed` is a gap. */
#define AUDIT                                                                                      \
    "CREATE TABLE audit (seq bigint PRIMARY KEY, time_ms bigint NOT NULL, event text NOT NULL,"    \
    "  outcome text NOT NULL, code text NOT NULL, started_seq bigint NOT NULL,"                    \
    "  identity_id text NOT NULL, desktop_id text NOT NULL, actor_kind text NOT NULL,"             \
    "  key_id text NOT NULL, sealed_for text NOT NULL, content_hash bytea NOT NULL,"               \
    "  previous bytea NOT NULL, hash bytea NOT NULL, signature bytea NOT NULL, sealed bytea,"      \
    "  first_seq bigint NOT NULL, origin bytea NOT NULL);"                                         \
    "CREATE INDEX audit_by_identity ON audit (identity_id, seq);"                                  \
    "CREATE INDEX audit_by_desktop ON audit (desktop_id, seq);"                                    \
    "CREATE INDEX audit_by_event ON audit (event, seq);"                                           \
    "CREATE INDEX audit_by_trouble ON audit (outcome, seq) WHERE outcome IN ('failed', "           \
    "'refused');"                                                                                  \
    "CREATE INDEX audit_by_time ON audit (time_ms);"                                               \
    "CREATE INDEX audit_by_origin ON audit (origin) WHERE sealed IS NOT NULL;"

const char *const hd_items_migrations[] = {ITEMS REPORTS PLACE, PUBLISH RESERVE, AUDIT, NULL};
