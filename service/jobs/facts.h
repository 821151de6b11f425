/* Named values of a job, of one of its runs or of one of its desktops, under the identity's key. */
#pragma once

#include "api/api.h"
#include "common/cipher_key.h"
#include "service/jobs/tables.h"

/* A job's, beside its journal's. */
#define HD_FACT_FILES "files"
/* A run's, beside HD_FACT_NAMES and HD_FACT_READ. */
#define HD_FACT_UPLOAD "upload" /* {file_name?, sheet?, encoding?} */
#define HD_FACT_ERROR "error"
#define HD_FACT_LOG "log"

typedef struct {
    const char *identity_id;
    const char *job_id;
    const char *run_id; /* at most one of this and the next is not NULL */
    const char *desktop_id;
} HdSubject;

static inline HdSubject hd_run_subject(const HdRun *run) {
    return (HdSubject){run->identity_id.text, run->job_id.text, run->id.text};
}

/* An absent one is JSON's null. */
json_t *hd_fact_get(HdApi *api, HdSubject subject, const char *name, GError **error);

/* `value` may be NULL, to remove it. */
bool hd_fact_set(HdApi *api, HdSubject subject, const char *name, const json_t *value,
                 GError **error);

/* As hd_vault_seal and hd_vault_open, for any JSON. */
GBytes *hd_json_seal(const HdCipherKey *key, const char *context, const json_t *value);
json_t *hd_json_unseal(const HdCipherKey *key, const char *context, GBytes *sealed, GError **error);
