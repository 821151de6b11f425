/* Offering text as the CLIPBOARD and PRIMARY selections. */
#pragma once

#include "guest/daemon/display.h"

#define HD_MAX_CLIPBOARD_BYTES (2 << 20)

typedef struct HdSelection HdSelection;

HdSelection *hd_selection_new(HdDisplay *display);
void hd_selection_free(HdSelection *selection);

/* Must see every event: this is what serves other clients. */
void hd_selection_handle(HdSelection *selection, const XEvent *event);

/* Returns once we own both. A transfer under way finishes with the text that it began with. */
bool hd_selection_offer(HdSelection *selection, const char *text, size_t length, GError **error);

/* Offers the text as CLIPBOARD alone, unless that has had a new owner after `since`. Does not wait.
 */
void hd_selection_inherit(HdSelection *selection, const char *text, size_t length, Time since);

/* Tells the requestor that its request is done, in `property`; or refused, with None. */
void hd_selection_notify(HdDisplay *display, const XSelectionRequestEvent *request, Atom property);
