/* The file that `serve --sign-on` names (docs/guides/single-sign-on.md). */
#pragma once

#include "common/yaml.h"
#include "identity/login.h"

#define HD_SIGN_ON_CONFIG_MAX_BYTES ((size_t)256 * 1024)

typedef struct {
    HdYaml *root; /* all the texts are borrowed from it */
    const char *issuer;
    const char *client_id;
    const char *client_secret_file; /* NULL for a public client */
    const char *label;
    const char *scopes;
    const char *name_claim;
    const char *groups_claim;
    int session_s;
    GHashTable *groups; /* a group's name to its GArray of HdGrant */
} HdSignOnConfig;

/* An error starts with "FILE:LINE: ". */
HdSignOnConfig *hd_sign_on_config_parse(const char *file_name, GBytes *text, GError **error);
void hd_sign_on_config_free(HdSignOnConfig *config);

/* The HdGrant of the groups that a claim names, in a list or as one text. They borrow from
 * `config`. */
GArray *hd_sign_on_config_grants(const HdSignOnConfig *config, const json_t *claim);

/* Whether a provider may be at this URL: https, or http on loopback. */
bool hd_sign_on_is_safe_url(const char *url);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdSignOnConfig, hd_sign_on_config_free)
