/* Types any character by binding it to a keycode that the layout leaves free: a slot.
 *
 * A client looks a key up when it gets round to the event, in the keymap of that moment. So a slot
 * keeps its character until it is needed for another, and until all who were sent it have caught
 * up. */
#pragma once

#include "guest/daemon/display.h"

typedef struct HdTypist HdTypist;

HdTypist *hd_typist_new(HdDisplay *display);
void hd_typist_free(HdTypist *typist);

/* `text` is valid UTF-8. Text that is too long or holds a control character other than line feed
 * and tab is refused whole. Any other error says how many characters were typed. */
bool hd_typist_type(HdTypist *typist, const char *text, size_t length, GError **error);

/* Waits until no client can still look up what has been typed. */
bool hd_typist_settle(HdTypist *typist, GError **error);
