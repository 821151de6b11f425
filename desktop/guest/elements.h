/* The elements on a guest's screen, as its program lists them (docs/internals/guest-protocol.md).
 * What it says is untrusted. What it leaves unnamed is named here, alike for every kind of guest.
 */
#pragma once

#include "common/json.h"
#include "input/scale.h"
#include "input/selector.h"
#include "streaming/rect.h"

#define HD_ELEMENTS_MAX 2000 /* in one reading */

/* The states that the service itself looks at. */
typedef enum {
    HD_ELEMENT_COVERED = 1 << 0, /* other windows hide all of it */
    HD_ELEMENT_DISABLED = 1 << 1,
    HD_ELEMENT_PASSWORD = 1 << 2,
} HdElementState;

typedef struct HdElement HdElement;
struct HdElement {
    char *key;         /* the guest's own name for it */
    HdElement *parent; /* NULL for a window */
    const HdRole *role;
    char *name;
    char *label; /* may be NULL */
    char *value; /* may be NULL; never a password */
    HdRect box;  /* on the screen, and not empty */
    HdPoint point;
    unsigned states;
    int id; /* the number that callers know it by, or 0; left to whoever numbers them */
};

typedef struct {
    GPtrArray *elements; /* the top window first, and each element before what is in it */
    bool is_truncated;
} HdReading;

/* Reads the reply to the operation `elements`, leaving out the items that make no sense. */
HdReading hd_reading_parse(const json_t *reply, HdRect screen);
void hd_reading_clear(HdReading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdReading, hd_reading_clear)

bool hd_element_is(const HdElement *element, const char *role);
const HdElement *hd_element_window(const HdElement *element);

/* Whether its window is disabled, as a modal dialog does to the windows beneath it. */
static inline bool hd_element_is_blocked(const HdElement *element) {
    return hd_element_window(element)->states & HD_ELEMENT_DISABLED;
}

/* The names of its states, as an array. */
json_t *hd_element_states_to_json(const HdElement *element);
