/* Bounds what callers can put into one audit entry. */
#include "audit/private.h"

enum {
    /* What a number, a container or the punctuation round a text counts as. */
    VALUE_BYTES = 8
};

/* The largest numbers round up when they are written, and could not be read back. */
#define MAX_REAL 1e308

typedef struct {
    size_t left_bytes;
    bool clipped;
} Budget;

static bool spend(Budget *budget, size_t bytes) {
    bool fits = bytes <= budget->left_bytes;
    budget->left_bytes -= fits ? bytes : 0;
    budget->clipped |= !fits;
    return fits;
}

/* A long text leaves some of the budget, so that it cannot hide the fields that follow it. */
static json_t *clip_text(Budget *budget, const json_t *value) {
    const char *text = json_string_value(value);
    size_t size = json_string_length(value);
    size_t most = budget->left_bytes - budget->left_bytes / 8;
    if (size > most) {
        budget->clipped = true;
        for (size = most; size > 0 && (text[size] & 0xc0) == 0x80;) {
            size--;
        }
    }
    spend(budget, size);
    return hd_json_text(text, (gssize)size);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static json_t *clip(Budget *budget, json_t *value, int depth) {
    if (json_is_string(value)) {
        return clip_text(budget, value);
    }
    if (json_is_real(value)) {
        return json_real(CLAMP(json_real_value(value), -MAX_REAL, MAX_REAL));
    }
    if (!json_is_array(value) && !json_is_object(value)) {
        return json_incref(value);
    }
    if (depth == HD_AUDIT_DETAILS_MAX_DEPTH) {
        budget->clipped = true;
        return json_null();
    }
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    for (size_t i = 0; i < json_array_size(value) && spend(budget, VALUE_BYTES); i++) {
        json_array_append_new(copy, clip(budget, json_array_get(value, i), depth + 1));
    }
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        if (spend(budget, VALUE_BYTES + strlen(key))) {
            json_object_set_new(copy, key, clip(budget, member, depth + 1));
        }
    }
    return copy;
}

json_t *hd_audit_clip(const json_t *details) {
    Budget budget = {HD_AUDIT_DETAILS_MAX_BYTES};
    json_t *copy = details ? clip(&budget, (json_t *)details, 0) : json_object();
    if (budget.clipped) {
        json_object_set_new(copy, "clipped", json_true());
    }
    return copy;
}
