/* Which elements of a reading a selector means. */
#pragma once

#include "desktop/guest/elements.h"

typedef enum {
    HD_SEARCH_TO_SEE,   /* a part of a name will do, if no element has it as its whole name */
    HD_SEARCH_TO_CLICK, /* only the whole name will do, as "Save" must not find "Don't save" */
    HD_SEARCH_TO_TYPE,  /* the same, and only what can be typed into */
} HdSearchPurpose;

typedef struct {
    const HdSelector *selector; /* one that names no element finds windows */
    HdRect region;              /* that a match must overlap */
    HdSearchPurpose purpose;
    bool wants_covered; /* in place of those that can be seen */
} HdSearch;

/* The matches, borrowed from the reading and in its order. */
GPtrArray *hd_elements_find(const HdReading *reading, const HdSearch *search);

/* A selector, as an action's fields, that finds the control which a click on this point would
 * press, and no other. NULL if there is no such control, or it has no name. */
json_t *hd_elements_selector_at(const HdReading *reading, HdRect screen, HdPoint point);

/* The `roots` and all that shows inside them and in the region, in the reading's order. */
GPtrArray *hd_elements_within(const HdReading *reading, const GPtrArray *roots, HdRect region);
