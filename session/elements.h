/* Reading a guest's elements for a request, and the ids that callers know them by. Private to this
 * folder. */
#pragma once

#include "desktop/guest/element_search.h"
#include "session/run.h"

typedef struct HdElementAccess HdElementAccess;

HdElementAccess *hd_element_access_new(void);
void hd_element_access_free(HdElementAccess *access);

/* Fails with HD_ERROR_UNSUPPORTED unless the guest has the capability `elements`. */
HD_WAITS bool hd_elements_require(HdRun *run, GError **error);

/* Takes `request`, which is one of that capability's, and gives the reply. The guest works on one
 * at a time, for up to `timeout_ms`. Cancelling the run ends the wait at once. */
HD_WAITS json_t *hd_elements_ask(HdRun *run, json_t *request, int64_t timeout_ms, GError **error);

/* Replaces `reading`, in which each element that has been given an id has it. The reading may leave
 * out what the search cannot match. It holds nothing of a private interval. */
HD_WAITS bool hd_elements_read(HdRun *run, const HdSearch *search, int64_t timeout_ms,
                               HdReading *reading, GError **error);

/* What hd_elements_selector_at gives for the screen as it is now; NULL after any failure too. */
HD_WAITS json_t *hd_elements_read_selector(HdRun *run, HdPoint point, int64_t timeout_ms);

/* The elements as results have them, which gives each an id. */
json_t *hd_elements_to_json(HdRun *run, const GPtrArray *elements, GError **error);

/* Reads as `read_elements` does, and gives `elements` and `truncated`. Adds an HdMark to `marks`,
 * unless that is NULL, for each element that can be acted on. */
HD_WAITS json_t *hd_elements_list(HdRun *run, const HdAction *action, GArray *marks,
                                  GError **error);

/* Fails with HD_ERROR_NOT_FOUND if the reading shows that the selector's id is of no element. */
bool hd_elements_check_id(const HdReading *reading, const HdSelector *selector, GError **error);
