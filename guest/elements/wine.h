/* Programs under Wine, which AT-SPI cannot see. Our guest program for Windows reads them: it is
 * started in their Wine when the first of their windows is read, and then stays.
 *
 * Their elements' keys are "WINDOW wine KEY", with that program's own key. */
#pragma once

#include "guest/elements/walk.h"

#define HD_WINE_KEY_WORD "wine"

/* Call before the work on each request. */
void hd_wine_begin(int64_t timeout_ms);

/* Lists what is in the surface, if it is Wine's. */
void hd_wine_walk(HdWalk *walk, const HdSurface *surface, int parent);

/* The element with that key, borrowed until the next request; or NULL. */
const json_t *hd_wine_find(const HdSurface *surface, const char *key);

HdBox hd_wine_box(const json_t *element);
bool hd_wine_is_focused(const json_t *element);
