/* What a signed URL says about itself, before anyone has checked that it is true. */
#pragma once

#include "identity/url.h"

#define HD_URL_ALGORITHM "AWS4-HMAC-SHA256"

/* Strings are borrowed from the pairs. */
typedef struct {
    HdId key_id; /* empty if it cannot be one of ours */
    char region[65];
    const char *time;
    int64_t signed_ms;
    int64_t expires_ms;
    const char *signature; /* 64 characters */
    HdScope scope;
    int port;           /* 0 but for HD_SCOPE_PORT */
    const char *holder; /* may be empty */
    const char *url_id; /* NULL if it was signed offline */
} HdUrlClaims;

/* Fails with HD_ERROR_URL_MALFORMED. */
bool hd_url_claims_parse(const HdQueryPair *pairs, size_t count, HdUrlClaims *claims,
                         GError **error);

/* Fails with `code` unless the holder is short, printable UTF-8. */
bool hd_url_holder_check(const char *holder, HdErrorCode code, GError **error);
