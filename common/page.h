/* A page of a list, as the API gives it. */
#pragma once

#include "common/json.h"

#define HD_PAGE_MAX_ITEMS 1000

/* Makes {items, next} out of up to `limit` + 1 items, which it takes. */
json_t *hd_page_new(json_t *items, int limit, const char *cursor_field);
