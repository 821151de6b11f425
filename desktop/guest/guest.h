/* Our own program in the guest (docs/internals/guest-protocol.md). Its answers are untrusted. All
 * but the first three fail with HD_ERROR_GUEST_UNAVAILABLE where it is not there. */
#pragma once

#include "desktop/machine/machine.h"
#include "input/layout.h"
#include "input/sink.h"

#define HD_CLIPBOARD_MAX_BYTES (2 * 1024 * 1024)

/* The sizes that the guest program can give a screen. */
#define HD_GUEST_MIN_WIDTH 640
#define HD_GUEST_MIN_HEIGHT 480
#define HD_GUEST_MAX_WIDTH 3840
#define HD_GUEST_MAX_HEIGHT 2160

bool hd_guest_is_present(const HdMachine *machine);

/* Whether the locks are still as the last hd_x_sync gave them, as far as the guest has said. */
bool hd_guest_knows_locks(const HdMachine *machine);

/* Fails the calls under way, for when the guest may be stuck and its answer no longer matters. */
void hd_guest_interrupt(HdMachine *machine);

/* Waits for a booting guest. One without our program counts as ready once its agent runs and it has
 * come to rest. One on compatible hardware counts as ready at once, since it may never say so, and
 * may need input to boot. Fails early if the machine ends. */
HD_WAITS bool hd_guest_await_ready(HdMachine *machine, int64_t timeout_ms, GError **error);

/* Puts right what a loaded state has wrong: the clock and randomness and, unless `desktop_id` is
 * NULL, the host name and machine id, which follow from it. Without our program, only the clock
 * is set, and only if the guest's agent has the right. */
HD_WAITS bool hd_guest_refresh(HdMachine *machine, const char *desktop_id, GError **error);

/* Windows keeps its own layout, and is not asked. */
HD_WAITS bool hd_guest_set_keyboard(HdMachine *machine, const HdLayout *layout, GError **error);
HD_WAITS bool hd_guest_set_screen(HdMachine *machine, int width, int height, GError **error);

/* Takes `request`, and gives the program's reply. A refusal is HD_ERROR_GUEST_REFUSED. */
HD_WAITS json_t *hd_guest_ask(HdMachine *machine, json_t *request, GError **error);
HD_WAITS json_t *hd_guest_ask_within(HdMachine *machine, json_t *request, int64_t timeout_ms,
                                     GError **error);

/* Makes it do once what the first key will need of it. */
HD_WAITS bool hd_guest_warm_up(HdMachine *machine, GError **error);

/* For an HdSink. */
HD_WAITS bool hd_guest_type(HdMachine *machine, const char *text, size_t *typed, GError **error);
HD_WAITS bool hd_guest_scroll(HdMachine *machine, int notches, GError **error);
HD_WAITS bool hd_guest_await_programs(HdMachine *machine, GError **error);

/* Where the pointer is, which a program in the guest may have moved. A guest that cannot act
 * leaves both as they are. */
HD_WAITS bool hd_guest_pointer(HdMachine *machine, int *x, int *y, GError **error);

HD_WAITS char *hd_guest_get_clipboard(HdMachine *machine, GError **error);
HD_WAITS bool hd_guest_set_clipboard(HdMachine *machine, const char *text, GError **error);

typedef struct {
    uint32_t id;
    char *title;
    char *class_name;
    int pid;
    int box[4];
    bool focused;
    bool minimized;
} HdWindow;

/* An array of HdWindow that owns their strings. */
HD_WAITS GArray *hd_guest_windows(HdMachine *machine, GError **error);
HD_WAITS bool hd_guest_focus(HdMachine *machine, uint32_t window, GError **error);
