/* Single sign-on: OpenID Connect's code flow with PKCE (docs/guides/single-sign-on.md).
 *
 * Nothing is stored for a sign-in that is under way, so strangers can fill no table. What its
 * second half needs is sealed in a ticket, which the page keeps; that also ties the provider's
 * answer to the browser that asked. */
#pragma once

#include "common/cipher_key.h"
#include "service/sign_on/config.h"

typedef struct HdSignOn HdSignOn;

/* Reads the file, and the secret that it names. The provider need not be up. */
HdSignOn *hd_sign_on_open(const char *path, GError **error);
void hd_sign_on_free(HdSignOn *sign_on);

/* Services that are given the same key can finish each other's sign-ins. */
void hd_sign_on_share_tickets(HdSignOn *sign_on, const HdCipherKey *key);

const HdSignOnConfig *hd_sign_on_config(const HdSignOn *sign_on);

/* {url, ticket}. With `asks_again`, the provider is not to rely on its own session. */
HD_WAITS json_t *hd_sign_on_start(HdSignOn *sign_on, const char *redirect_uri, bool asks_again,
                                  GError **error);

/* Takes what the provider sent the browser back with, and gives the person's verified claims. */
HD_WAITS json_t *hd_sign_on_finish(HdSignOn *sign_on, const char *encoded_ticket, const char *state,
                                   const char *code, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdSignOn, hd_sign_on_free)
