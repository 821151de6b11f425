/* Comparing generated text with a file in tests/unit/desktop/saved. */
#pragma once

#include "desktop/hardware/hardware.h"
#include "tests/unit/unit.h"

/* With HOTDESK_REWRITE_SAVED set, writes the file and fails, so that the change gets read. */
static inline void assert_saved(const char *name, const char *text) {
    g_autofree char *path = g_build_filename("tests/unit/desktop/saved", name, NULL);
    g_autofree char *saved = NULL;
    bool same = g_file_get_contents(path, &saved, NULL, NULL) && g_str_equal(saved, text);
    if (!same && g_getenv("HOTDESK_REWRITE_SAVED")) {
        g_file_set_contents(path, text, -1, NULL);
    }
    if (!same) {
        fail_msg("%s differs from:\n%s", path, text);
    }
}

/* As the first release chose it. */
static inline HdHardware on_list_1(HdHardware hardware) {
    bool is_plain = hardware.accel == HD_ACCEL_TCG && hardware.profile == HD_PROFILE_VIRTIO;
    hardware.devices_version = 1;
    hardware.cpu = is_plain ? (HdCpu){"qemu64"} : (HdCpu){"Westmere"};
    return hardware;
}

static inline HdHardware on_list_2(HdHardware hardware) {
    hardware.devices_version = 2;
    return hardware;
}
