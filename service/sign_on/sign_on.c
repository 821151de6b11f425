#include "service/sign_on/sign_on.h"

#include "common/file.h"
#include "identity/vault.h"
#include "service/sign_on/id_token.h"
#include "service/sign_on/provider.h"

#include <sodium.h>

#define TICKET_CONTEXT "a sign-on ticket"

enum {
    TICKET_LIFETIME_MS = 15 * 60 * 1000,
    SECRET_MAX_BYTES = 4096,
    MAX_UNDER_WAY = 16, /* each holds a thread */
};

struct HdSignOn {
    HdSignOnConfig *config;
    char *authorization; /* the client's; NULL for a public one */
    HdCipherKey ticket_key;
    unsigned under_way;
};

/* 256 bits in base64url. */
typedef struct {
    char text[44];
} Word;

/* Another worker of a fleet may open it, so a new layout needs a new TICKET_CONTEXT. */
typedef struct {
    Word state;
    Word nonce;
    Word verifier;
    int64_t expires_ms;
    char redirect_uri[640];
} Ticket;

static Word word_of(const unsigned char bytes[32]) {
    Word word;
    sodium_bin2base64(word.text, sizeof word.text, bytes, 32,
                      sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    return word;
}

static Word random_word(void) {
    unsigned char bytes[32];
    randombytes_buf(bytes, sizeof bytes);
    return word_of(bytes);
}

static Word challenge_for(Word verifier) {
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)verifier.text, strlen(verifier.text));
    return word_of(digest);
}

/* `pairs` has each name and then its value. */
static char *form_of(const char *const *pairs) {
    GString *form = g_string_new(NULL);
    for (; *pairs; pairs += 2) {
        g_string_append_printf(form, "%s%s=", form->len ? "&" : "", pairs[0]);
        g_string_append_uri_escaped(form, pairs[1], NULL, FALSE);
    }
    return g_string_free(form, FALSE);
}

static bool read_secret(HdSignOn *sign_on, const char *config_path, GError **error) {
    const HdSignOnConfig *config = sign_on->config;
    g_autofree char *absolute = g_canonicalize_filename(config_path, NULL);
    g_autofree char *directory = g_path_get_dirname(absolute);
    g_autofree char *path = g_canonicalize_filename(config->client_secret_file, directory);
    g_autoptr(GBytes) content = hd_file_read(path, SECRET_MAX_BYTES, error);
    if (!content) {
        return false;
    }
    g_autofree char *secret = g_strstrip(g_strdup(g_bytes_get_data(content, NULL)));
    g_autoptr(GString) pair = g_string_new(NULL);
    g_string_append_c(g_string_append_uri_escaped(pair, config->client_id, NULL, FALSE), ':');
    g_string_append_uri_escaped(pair, secret, NULL, FALSE);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair->str, pair->len);
    sign_on->authorization = g_strconcat("Basic ", encoded, NULL);
    return *secret || hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s holds no client secret", path);
}

HdSignOn *hd_sign_on_open(const char *path, GError **error) {
    g_autoptr(GBytes) text = hd_file_read(path, HD_SIGN_ON_CONFIG_MAX_BYTES, error);
    g_autoptr(HdSignOn) sign_on = g_new0(HdSignOn, 1);
    sign_on->config = text ? hd_sign_on_config_parse(path, text, error) : NULL;
    randombytes_buf(&sign_on->ticket_key, sizeof sign_on->ticket_key);
    return sign_on->config &&
                   (!sign_on->config->client_secret_file || read_secret(sign_on, path, error))
               ? g_steal_pointer(&sign_on)
               : NULL;
}

void hd_sign_on_free(HdSignOn *sign_on) {
    g_clear_pointer(&sign_on->config, hd_sign_on_config_free);
    g_free(sign_on->authorization);
    g_free(sign_on);
}

void hd_sign_on_share_tickets(HdSignOn *sign_on, const HdCipherKey *key) {
    sign_on->ticket_key = *key;
}

const HdSignOnConfig *hd_sign_on_config(const HdSignOn *sign_on) {
    return sign_on->config;
}

/* A place among the requests that may wait for the provider at once. */
typedef unsigned Place;

static Place *take_place(HdSignOn *sign_on, GError **error) {
    if (sign_on->under_way == MAX_UNDER_WAY) {
        hd_error_set(error, HD_ERROR_TOO_MANY_REQUESTS,
                     "%d sign-ins are waiting for the provider: try again in a moment",
                     MAX_UNDER_WAY);
        return NULL;
    }
    sign_on->under_way++;
    return &sign_on->under_way;
}

static void leave_place(Place *under_way) {
    --*under_way;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, leave_place)

HD_WAITS json_t *hd_sign_on_start(HdSignOn *sign_on, const char *redirect_uri, bool asks_again,
                                  GError **error) {
    const HdSignOnConfig *config = sign_on->config;
    g_autoptr(Place) place = take_place(sign_on, error);
    g_autoptr(json_t) metadata = place ? hd_provider_discover(config->issuer, error) : NULL;
    const char *endpoint =
        metadata ? hd_provider_endpoint(metadata, "authorization_endpoint", error) : NULL;
    if (!endpoint) {
        return NULL;
    }
    Ticket ticket;
    memset(&ticket, 0, sizeof ticket); /* its padding is sealed too */
    ticket.state = random_word();
    ticket.nonce = random_word();
    ticket.verifier = random_word();
    ticket.expires_ms = hd_clock_now_ms() + TICKET_LIFETIME_MS;
    g_strlcpy(ticket.redirect_uri, redirect_uri, sizeof ticket.redirect_uri);
    g_autoptr(GBytes) sealed =
        hd_vault_seal(&sign_on->ticket_key, TICKET_CONTEXT, &ticket, sizeof ticket);
    g_autofree char *encoded =
        g_base64_encode(g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed));

    Word challenge = challenge_for(ticket.verifier);
    g_autofree char *query = form_of(HD_STRINGS(
        "response_type", "code", "client_id", config->client_id, "redirect_uri", redirect_uri,
        "scope", config->scopes, "state", ticket.state.text, "nonce", ticket.nonce.text,
        "code_challenge", challenge.text, "code_challenge_method", "S256"));
    return json_pack("{s:o, s:s}", "url",
                     json_sprintf("%s%c%s%s", endpoint, strchr(endpoint, '?') ? '&' : '?', query,
                                  asks_again ? "&prompt=login" : ""),
                     "ticket", encoded);
}

static bool open_ticket(const HdSignOn *sign_on, const char *encoded, const char *state,
                        Ticket *ticket, GError **error) {
    gsize size = 0;
    guchar *bytes = g_base64_decode(encoded, &size);
    g_autoptr(GBytes) sealed = g_bytes_new_take(bytes, size);
    g_autoptr(GBytes) opened = hd_vault_open(&sign_on->ticket_key, TICKET_CONTEXT, sealed, NULL);
    if (opened) {
        memcpy(ticket, g_bytes_get_data(opened, NULL), sizeof *ticket);
    }
    if (!opened || ticket->expires_ms <= hd_clock_now_ms()) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                       "this sign-in began over %d minutes ago, or before the service restarted: "
                       "sign in again",
                       TICKET_LIFETIME_MS / 60000);
    }
    return g_str_equal(state, ticket->state.text) ||
           hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                   "the provider's answer is for a sign-in that began elsewhere: sign in again");
}

static HD_WAITS json_t *redeem(const HdSignOn *sign_on, const json_t *metadata,
                               const Ticket *ticket, const char *code, GError **error) {
    g_autofree char *form = form_of(
        HD_STRINGS("grant_type", "authorization_code", "code", code, "redirect_uri",
                   ticket->redirect_uri, "code_verifier", ticket->verifier.text,
                   sign_on->authorization ? NULL : "client_id", sign_on->config->client_id));
    g_autoptr(json_t) tokens =
        hd_provider_ask(metadata, "token_endpoint", sign_on->authorization, form, error);
    if (tokens && !json_is_string(json_object_get(tokens, "id_token"))) {
        hd_error_set(error, HD_ERROR_UNAUTHENTICATED, "the sign-on provider gave no ID token");
        return NULL;
    }
    return g_steal_pointer(&tokens);
}

/* The standard lets a provider keep all claims about the person out of the ID token. */
static HD_WAITS bool add_user_info(const HdSignOnConfig *config, const json_t *metadata,
                                   const json_t *tokens, json_t *claims, GError **error) {
    const char *token = json_string_value(json_object_get(tokens, "access_token"));
    bool is_complete =
        hd_json_get(claims, config->name_claim) && hd_json_get(claims, config->groups_claim);
    if (is_complete || !hd_json_get(metadata, "userinfo_endpoint")) {
        return true;
    }
    if (!token || !g_regex_match_simple("\\A[!-~]+\\z", token, 0, 0)) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                       "the sign-on provider gave no usable access token");
    }
    g_autofree char *bearer = g_strconcat("Bearer ", token, NULL);
    g_autoptr(json_t) info = hd_provider_ask(metadata, "userinfo_endpoint", bearer, NULL, error);
    if (info && !json_equal(json_object_get(info, "sub"), json_object_get(claims, "sub"))) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                       "the provider's user info is about another person than its ID token");
    }
    return info && json_object_update_missing(claims, info) == 0;
}

HD_WAITS json_t *hd_sign_on_finish(HdSignOn *sign_on, const char *encoded_ticket, const char *state,
                                   const char *code, GError **error) {
    const HdSignOnConfig *config = sign_on->config;
    Ticket ticket;
    if (!open_ticket(sign_on, encoded_ticket, state, &ticket, error)) {
        return NULL;
    }
    g_autoptr(Place) place = take_place(sign_on, error);
    g_autoptr(json_t) metadata = place ? hd_provider_discover(config->issuer, error) : NULL;
    g_autoptr(json_t) tokens = metadata ? redeem(sign_on, metadata, &ticket, code, error) : NULL;
    g_autoptr(json_t) key_set =
        tokens ? hd_provider_ask(metadata, "jwks_uri", NULL, NULL, error) : NULL;
    if (!key_set) {
        return NULL;
    }
    HdIdTokenRules rules = {key_set, config->issuer, config->client_id, ticket.nonce.text,
                            hd_clock_now_ms()};
    g_autoptr(json_t) claims =
        hd_id_token_verify(json_string_value(json_object_get(tokens, "id_token")), &rules, error);
    return claims && add_user_info(config, metadata, tokens, claims, error)
               ? g_steal_pointer(&claims)
               : NULL;
}
