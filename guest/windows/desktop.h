/* The user's desktop and its top-level windows. */
#pragma once

#include "guest/windows/reply.h"

#define HD_MAX_WINDOWS 256
#define HD_MAX_NAME_UNITS 256
#define HD_FEW_EVENTS 16 /* more than a click or a chord makes */

/* Puts the thread on the desktop of the first thread that called this. Wine would start it on that
 * of the services. */
void hd_desktop_join(void);

/* False at the sign-in screen, the lock screen and a UAC prompt, which have another desktop. */
bool hd_desktop_has_input(void);
bool hd_desktop_check_input(HdReply *reply);

/* Those that are not hidden, the top one first. Gives the count. */
size_t hd_desktop_list(HWND windows[HD_MAX_WINDOWS]);

RECT hd_window_client_box(HWND window);

/* Whether its thread takes a message within that time. */
bool hd_window_answers(HWND window, DWORD patience_ms);

/* Gives the window's program time to handle up to that many events. It has, once it has answered as
 * many messages, or several in a row without using the processor or moving its caret. */
void hd_window_catch_up(HWND window, int events, DWORD patience_ms);
