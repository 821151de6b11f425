#include "fleet/schema.h"

#include <stddef.h>

const char *const hd_fleet_migrations[] = {
    "CREATE TABLE fleet ("
    "  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),"
    "  fingerprint text NOT NULL);"
    /* A change of `url` or `state` is told on the channel `workers`, with the name. */
    "CREATE TABLE workers ("
    "  name text PRIMARY KEY,"
    "  url text NOT NULL DEFAULT '',"
    "  state text NOT NULL DEFAULT 'ready' CHECK (state IN ('ready', 'draining', 'lost')),"
    "  lease_until timestamptz NOT NULL DEFAULT now(),"
    "  home_id text UNIQUE,"
    "  version text NOT NULL DEFAULT '',"
    "  followed bigint NOT NULL DEFAULT 0,"
    "  cpu jsonb NOT NULL DEFAULT '{}',"
    "  capacity jsonb NOT NULL DEFAULT '{}',"
    "  free_desktops integer NOT NULL DEFAULT 0);"
    "CREATE FUNCTION tell_of_worker() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
    "  IF (OLD.url, OLD.state) IS DISTINCT FROM (NEW.url, NEW.state) THEN"
    "    PERFORM pg_notify('workers', coalesce(NEW.name, OLD.name));"
    "  END IF; RETURN NULL; END $$;"
    "CREATE TRIGGER tell AFTER INSERT OR UPDATE OF url, state OR DELETE ON workers"
    "  FOR EACH ROW EXECUTE FUNCTION tell_of_worker();"
    /* `epoch` rises with each change of `worker`. An item `is_moving` from that change until its
     * new worker can serve it. */
    "CREATE TABLE items ("
    "  id text PRIMARY KEY,"
    "  kind text NOT NULL,"
    "  identity_id text NOT NULL,"
    "  name text,"
    "  worker text NOT NULL,"
    "  epoch bigint NOT NULL DEFAULT 1,"
    "  is_moving boolean NOT NULL DEFAULT false,"
    "  created_ms bigint NOT NULL,"
    "  document jsonb NOT NULL DEFAULT '{}',"
    "  UNIQUE (kind, identity_id, name));"
    "CREATE INDEX items_by_worker ON items (worker, kind)",
    NULL,
};
