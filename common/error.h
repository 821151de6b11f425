/* The one error domain. A code is part of the public interface; a message names the cause and,
 * where there is one, the way out. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each row: the constant, the code that callers see, and its HTTP status. */
#define HD_ERROR_TABLE(ROW)                                                                        \
    ROW(INTERNAL, "internal", 500)                                                                 \
    ROW(INVALID_JSON, "invalid_json", 400)                                                         \
    ROW(INVALID_REQUEST, "invalid_request", 400)                                                   \
    ROW(INVALID_RECIPE, "invalid_recipe", 400)                                                     \
    ROW(UNKNOWN_ACTION, "unknown_action", 400)                                                     \
    ROW(UNKNOWN_KEY, "unknown_key", 400)                                                           \
    ROW(OUT_OF_BOUNDS, "out_of_bounds", 400)                                                       \
    ROW(UNTYPABLE_TEXT, "untypable_text", 400)                                                     \
    ROW(UNAUTHENTICATED, "unauthenticated", 401)                                                   \
    ROW(FORBIDDEN, "forbidden", 403)                                                               \
    ROW(FROZEN, "frozen", 403)                                                                     \
    ROW(URL_MALFORMED, "url_malformed", 403)                                                       \
    ROW(URL_EXPIRED, "url_expired", 403)                                                           \
    ROW(URL_NOT_YET_VALID, "url_not_yet_valid", 403)                                               \
    ROW(URL_REVOKED, "url_revoked", 403)                                                           \
    ROW(UNKNOWN_ACCESS_KEY, "unknown_access_key", 403)                                             \
    ROW(SIGNATURE_MISMATCH, "signature_mismatch", 403)                                             \
    ROW(NOT_FOUND, "not_found", 404)                                                               \
    ROW(IMAGE_NOT_FOUND, "image_not_found", 404)                                                   \
    ROW(METHOD_NOT_ALLOWED, "method_not_allowed", 405)                                             \
    ROW(CONFLICT, "conflict", 409)                                                                 \
    ROW(AMBIGUOUS, "ambiguous", 409)                                                               \
    ROW(NOT_RUNNING, "not_running", 409)                                                           \
    ROW(CONTROL_HELD, "control_held", 409)                                                         \
    ROW(CONTROL_REQUIRED, "control_required", 409)                                                 \
    ROW(SCREEN_PRIVATE, "screen_private", 409)                                                     \
    ROW(CANCELLED, "cancelled", 409)                                                               \
    ROW(NOT_RUN, "not_run", 409)                                                                   \
    ROW(IDEMPOTENCY_CONFLICT, "idempotency_conflict", 409)                                         \
    ROW(OUTCOME_UNKNOWN, "outcome_unknown", 409)                                                   \
    ROW(INCOMPATIBLE, "incompatible", 409)                                                         \
    ROW(WRONG_WINDOW, "wrong_window", 409)                                                         \
    ROW(CONFIRMATION_REQUIRED, "confirmation_required", 409)                                       \
    ROW(QUOTA_EXCEEDED, "quota_exceeded", 409)                                                     \
    ROW(LEGAL_HOLD, "legal_hold", 409)                                                             \
    ROW(BUDGET_SPENT, "budget_spent", 409)                                                         \
    ROW(LENGTH_REQUIRED, "length_required", 411)                                                   \
    ROW(TOO_LARGE, "too_large", 413)                                                               \
    ROW(MISDIRECTED, "misdirected", 421)                                                           \
    ROW(DAMAGED, "damaged", 422)                                                                   \
    ROW(GUEST_REFUSED, "guest_refused", 422)                                                       \
    ROW(UPGRADE_REQUIRED, "upgrade_required", 426)                                                 \
    ROW(TOO_MANY_REQUESTS, "too_many_requests", 429)                                               \
    ROW(RATE_LIMITED, "rate_limited", 429)                                                         \
    ROW(BUILD_FAILED, "build_failed", 500)                                                         \
    ROW(UNSUPPORTED, "unsupported", 501)                                                           \
    ROW(MACHINE_FAILED, "machine_failed", 502)                                                     \
    ROW(PORT_UNREACHABLE, "port_unreachable", 502)                                                 \
    ROW(GUEST_UNAVAILABLE, "guest_unavailable", 503)                                               \
    ROW(UNAVAILABLE, "unavailable", 503)                                                           \
    ROW(OUT_OF_MEMORY, "out_of_memory", 503)                                                       \
    ROW(TIMEOUT, "timeout", 504)                                                                   \
    ROW(DISK_FULL, "disk_full", 507)

typedef enum {
#define HD_ERROR_CONSTANT(constant, name, status) HD_ERROR_##constant,
    HD_ERROR_TABLE(HD_ERROR_CONSTANT)
#undef HD_ERROR_CONSTANT
} HdErrorCode;

#define HD_ERROR (hd_error_quark())
GQuark hd_error_quark(void);

void hd_error_set(GError **error, HdErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Appends errno's text to the message. A full disk gets its own code, all else is internal. */
void hd_error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool hd_false(void) {
    return false;
}

/* Set the error and give false, for `return hd_fail(...)`. Macros, so that static analysis sees
 * the value. */
#define hd_fail(...) (hd_error_set(__VA_ARGS__), hd_false())
#define hd_fail_errno(...) (hd_error_set_errno(__VA_ARGS__), hd_false())

/* An error of another domain, or an unknown name, counts as internal. */
const char *hd_error_name(const GError *error);
int hd_error_status(const GError *error);
HdErrorCode hd_error_code_named(const char *name);
bool hd_error_is(const GError *error, HdErrorCode code);

/* How long until the same call may succeed; 0 if there is no telling. Set it after the error. */
void hd_error_set_retry_ms(GError **error, int64_t retry_ms);
int64_t hd_error_retry_ms(const GError *error);
