/* The clock and the screen's size. */
#include "guest/windows/operations.h"

#define MAX_TIME_MS 253402300799999LL /* the end of the year 9999 */

/* Windows reseeds itself on a new generation id, and takes a new name only when it boots. */
bool hd_op_refresh(const HdRequest *request, HdReply *reply) {
    int64_t time_ms = 0;
    if (!hd_need_integer(request, "time_ms", 0, MAX_TIME_MS, &time_ms, reply)) {
        return false;
    }
    FILETIME time = hd_file_time(time_ms);
    SYSTEMTIME parts;
    return (FileTimeToSystemTime(&time, &parts) && SetSystemTime(&parts)) ||
           hd_fail_system(reply, "set", "the clock");
}

static bool fail_with_sizes(const DEVMODEW *wanted, HdReply *reply) {
    hd_autoclear HdBuffer sizes = {0};
    hd_buffer_add(&sizes, "", 0);
    DEVMODEW mode = {.dmSize = sizeof mode};
    for (DWORD i = 0; EnumDisplaySettingsW(NULL, i, &mode); i++) {
        hd_autoclear HdBuffer size = {0};
        hd_buffer_print(&size, " %lux%lu", mode.dmPelsWidth, mode.dmPelsHeight);
        hd_buffer_add(&sizes, size.data, strstr(sizes.data, size.data) ? 0 : size.size);
    }
    return hd_fail(reply, NULL, "Windows cannot make the screen %lux%lu; its display driver has:%s",
                   wanted->dmPelsWidth, wanted->dmPelsHeight, sizes.data);
}

bool hd_op_screen(const HdRequest *request, HdReply *reply) {
    int64_t width = 0, height = 0;
    if (!hd_need_integer(request, "width", 640, 3840, &width, reply) ||
        !hd_need_integer(request, "height", 480, 2160, &height, reply)) {
        return false;
    }
    DEVMODEW mode = {.dmSize = sizeof mode,
                     .dmFields = DM_PELSWIDTH | DM_PELSHEIGHT,
                     .dmPelsWidth = width,
                     .dmPelsHeight = height};
    return (GetSystemMetrics(SM_CXSCREEN) == width && GetSystemMetrics(SM_CYSCREEN) == height) ||
           ChangeDisplaySettingsW(&mode, CDS_UPDATEREGISTRY | CDS_GLOBAL) ==
               DISP_CHANGE_SUCCESSFUL ||
           fail_with_sizes(&mode, reply);
}
