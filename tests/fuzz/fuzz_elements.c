/* A guest's list of elements, and then an action whose selector searches it. */
#include "desktop/guest/element_search.h"
#include "input/action.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    const HdRect screen = {0, 0, 1280, 800};
    g_autoptr(GPtrArray) parts = split_parts(input);
    g_autoptr(json_t) reply = parse_json(parts->pdata[0]);
    g_autoptr(json_t) written = parse_json(parts->pdata[parts->len - 1]);
    g_auto(HdReading) reading = hd_reading_parse(reply, screen);
    g_autoptr(HdAction) action = hd_action_parse(written, &(HdScale){1280, 800, 1280, 800}, NULL);
    for (HdSearchPurpose purpose = 0; action && purpose <= HD_SEARCH_TO_TYPE; purpose++) {
        g_autoptr(GPtrArray) matches =
            hd_elements_find(&reading, &(HdSearch){&action->selector, screen, purpose});
        g_autoptr(GPtrArray) listed = hd_elements_within(&reading, matches, screen);
        for (guint i = 0; i < listed->len; i++) {
            const HdElement *element = listed->pdata[i];
            g_assert(hd_rect_contains(screen, element->box));
            g_assert(
                hd_rect_contains(element->box, (HdRect){element->point.x, element->point.y, 1, 1}));
            g_assert(!element->value || !(element->states & HD_ELEMENT_PASSWORD));
            g_assert(g_utf8_validate(element->name, -1, NULL));
        }
    }
}
