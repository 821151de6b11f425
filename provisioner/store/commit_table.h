/* The rows of committed images and of their grants, and all their SQL. */
#pragma once

#include "common/database.h"
#include "provisioner/store/record.h"

/* A plain value. */
typedef struct {
    HdCommitLabel label;
    HdId identity_id; /* its owner */
    HdId desktop_id;  /* that it was made from, which may be gone */
    HdId state_id;    /* which is also the name of its directory */
    char base_image[HD_NAME_MAX_BYTES + 1];
    char base_version[33];
    HdSettings settings;
    HdHardware hardware;
    int64_t bytes;
    int64_t created_ms;
} HdCommit;

bool hd_commit_table_migrate(HdDatabase *database, GError **error);

/* Replaces the one of the same name, and keeps its grants. */
bool hd_commit_table_put(HdDatabase *database, const HdCommit *commit, GError **error);
bool hd_commit_table_get(HdDatabase *database, const char *name, HdCommit *commit);
bool hd_commit_table_remove(HdDatabase *database, const char *name, GError **error);

/* An array of HdCommit, by name: those of this identity or desktop, or all for NULL. */
GArray *hd_commit_table_list(HdDatabase *database, const char *id);

bool hd_commit_table_has_state(HdDatabase *database, const char *state_id);

/* Adds the identity's to `snapshots` and `snapshot_bytes`. */
void hd_commit_table_count(HdDatabase *database, const char *identity_id, HdQuota *used);

bool hd_commit_table_set_grant(HdDatabase *database, const char *name, const char *identity_id,
                               bool granted, GError **error);
bool hd_commit_table_has_grant(HdDatabase *database, const char *name, const char *identity_id);

/* An array of HdId. */
GArray *hd_commit_table_grants(HdDatabase *database, const char *name);
