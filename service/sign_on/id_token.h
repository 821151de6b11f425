/* Verifying an OpenID Connect ID token. */
#pragma once

#include "common/json.h"

#define HD_ID_TOKEN_CLOCK_SKEW_S 60

typedef struct {
    const json_t *key_set; /* the provider's JWKS */
    const char *issuer;
    const char *client_id;
    const char *nonce;
    int64_t now_ms;
} HdIdTokenRules;

/* Gives the claims, in which "sub" is a text. Every refusal is HD_ERROR_UNAUTHENTICATED. */
json_t *hd_id_token_verify(const char *token, const HdIdTokenRules *rules, GError **error);
