#include "service/worker/records/private.h"

// clang-format off
const char *const hd_records_migrations[] = {
    /* A fleet-wide row has the scope '' and a version, and stays with no data once it is deleted. */
    "CREATE TABLE records ("
    "  name text, key text, scope text NOT NULL, data jsonb, version bigint, writer text NOT NULL,"
    "  serial bigint GENERATED ALWAYS AS IDENTITY, PRIMARY KEY (name, key));"
    "CREATE SEQUENCE record_versions;"
    "CREATE INDEX records_by_version ON records (version) WHERE scope = '';"
    "CREATE INDEX records_by_scope ON records (scope, serial) WHERE scope <> '';"
    "CREATE INDEX records_by_identity ON records ((data ->> 'identity_id'));"
    "CREATE INDEX records_by_desktop ON records ((data ->> 'desktop_id'));"
    "CREATE UNIQUE INDEX identities_by_name ON records ((data ->> 'name'))"
    "  WHERE name = 'identities';"

    /* Gives the latest version that it woke the followers for, or 0. Versions are handed out under
     * a lock that lasts until the commit, so they become visible in order. A fleet-wide change is
     * dropped if it was made without knowing of another writer's: the pusher will follow that. */
    "CREATE FUNCTION push_records(pusher text, owner text, followed bigint, changes jsonb)"
    "RETURNS bigint LANGUAGE plpgsql AS $$"
    "DECLARE change record; stored records; item text; given bigint; announced bigint := 0;"
    "BEGIN"
    "  PERFORM pg_advisory_xact_lock_shared(hashtext('hotdesk pushes'));"
    "  FOR change IN SELECT * FROM jsonb_to_recordset(changes)"
    "      AS (name text, key text, scope text, data jsonb, is_quiet boolean) LOOP"
    "    item := coalesce(change.scope,"
    "      (SELECT scope FROM records WHERE name = change.name AND key = change.key));"
    "    CONTINUE WHEN item IS NULL;"
    "    IF item = '' THEN"
    "      PERFORM pg_advisory_xact_lock(hashtext('hotdesk versions'));"
    "      SELECT * INTO stored FROM records WHERE name = change.name AND key = change.key;"
    "      CONTINUE WHEN stored.data IS NOT DISTINCT FROM change.data"
    "        OR stored.version > followed AND stored.writer <> pusher"
    "        OR change.name = 'identities' AND EXISTS (SELECT FROM records WHERE key <> change.key"
    "          AND name = 'identities' AND data ->> 'name' = change.data ->> 'name');"
    "      given := nextval('record_versions');"
    "      IF NOT change.is_quiet THEN announced := given; END IF;"
    "    ELSE"
    "      CONTINUE WHEN (SELECT worker FROM items WHERE id = item) <> owner;"
    "      given := NULL;"
    "    END IF;"
    "    IF change.data IS NULL AND item <> '' THEN"
    "      DELETE FROM records WHERE name = change.name AND key = change.key;"
    "    ELSE"
    "      INSERT INTO records VALUES (change.name, change.key, item, change.data, given, pusher)"
    "        ON CONFLICT (name, key) DO UPDATE"
    "        SET scope = item, data = change.data, version = given, writer = pusher;"
    "    END IF;"
    "  END LOOP;"
    "  IF announced > 0 THEN NOTIFY records; END IF;"
    "  RETURN announced;"
    "END $$;"

    "CREATE TABLE usage ("
    "  identity_id text PRIMARY KEY, period_start_ms bigint NOT NULL, used_ms bigint NOT NULL,"
    "  rested_us bigint NOT NULL, changed timestamptz NOT NULL DEFAULT now());"

    /* The version up to which a worker has finished every erasure. */
    "ALTER TABLE workers ADD COLUMN erased bigint NOT NULL DEFAULT 0",
    NULL,
};
// clang-format on
