#include "desktop/tracking/mechanism.h"

#include "desktop/tracking/soft_dirty.h"
#include "desktop/tracking/userfault.h"

static const struct {
    const char *name;
    bool (*is_offered)(void);
    const char *needs;
} mechanisms[] = {
    [HD_TRACKING_OFF] = {"off"},
    [HD_TRACKING_SOFT_DIRTY] = {"soft-dirty", hd_soft_dirty_is_offered,
                                "a kernel with CONFIG_MEM_SOFT_DIRTY"},
    [HD_TRACKING_USERFAULTFD] = {"userfaultfd", hd_userfault_is_offered,
                                 "Linux 6.7, and the system calls userfaultfd and pidfd_getfd"},
};

const char *hd_tracking_name(HdTracking tracking) {
    return mechanisms[tracking].name;
}

bool hd_tracking_choose(const char *choice, HdTracking *tracking, GError **error) {
    for (size_t i = G_N_ELEMENTS(mechanisms); i-- > 0;) {
        bool is_offered = !mechanisms[i].is_offered || mechanisms[i].is_offered();
        if (g_str_equal(choice, mechanisms[i].name) ||
            (is_offered && g_str_equal(choice, "auto"))) {
            *tracking = (HdTracking)i;
            return is_offered || hd_fail(error, HD_ERROR_UNSUPPORTED,
                                         "write tracking by %s needs %s, which this host lacks",
                                         choice, mechanisms[i].needs);
        }
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "unknown write tracking \"%s\": use auto, userfaultfd, soft-dirty or off",
                   choice);
}
