#include "provisioner/lifecycle/cause.h"

#include <glib.h>

static const struct {
    const char *name;
    const char *reason;
} causes[] = {
#define ROW(constant, name, reason) {name, reason},
    HD_CAUSE_TABLE(ROW)
#undef ROW
};

const char *hd_cause_name(HdCause cause) {
    return causes[cause].name;
}

const char *hd_cause_reason(HdCause cause) {
    return causes[cause].reason;
}

HdCause hd_cause_named(const char *name) {
    for (HdCause cause = 0; cause < G_N_ELEMENTS(causes); cause++) {
        if (g_str_equal(name, causes[cause].name)) {
            return cause;
        }
    }
    return HD_CAUSE_NONE;
}
