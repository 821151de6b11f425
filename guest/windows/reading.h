/* One reading of the elements on the screen, and the sources that add to it. */
#pragma once

#include "guest/windows/desktop.h"

#define HD_MAX_VALUE_UNITS 1024
#define HD_NO_PARENT (-1)

/* In the order of the names in elements.c. */
typedef enum {
    HD_FOCUSED = 1 << 0,
    HD_DISABLED = 1 << 1,
    HD_CHECKED = 1 << 2,
    HD_MIXED = 1 << 3,
    HD_SELECTED = 1 << 4,
    HD_EXPANDED = 1 << 5,
    HD_COLLAPSED = 1 << 6,
    HD_PRESSED = 1 << 7,
    HD_READONLY = 1 << 8,
    HD_MULTILINE = 1 << 9,
    HD_PASSWORD = 1 << 10,
    HD_COVERED = 1 << 11,
} HdElementState;

typedef struct HdReading HdReading;

/* Where an element lies in the tree. */
typedef struct {
    HdReading *reading;
    HWND window; /* that draws it */
    int parent;  /* an index in the reading */
    RECT view;   /* outside of which nothing is shown */
    int depth;
} HdPlace;

typedef struct {
    const char *part; /* tells it from the others in its window; NULL for the window itself */
    const char *role; /* NULL for what only holds others */
    wchar_t *name;    /* this and the value may be NULL, and are cut in place */
    wchar_t *value;
    RECT box;
    int states;
} HdElement;

/* Adds it if it is shown, and makes `place` that of its children. False if it is out of view, or if
 * the reading is over. */
bool hd_reading_add(HdPlace *place, HdElement element);
bool hd_reading_is_over(HdReading *reading);

/* Sends the place's window a message. Gives 0, and marks the reading, if it is not answered. */
LRESULT hd_reading_ask(const HdPlace *place, UINT message, WPARAM first, LPARAM second);

/* Each adds the place's window and its parts. `element` has the window's box and general states.
 * False if it does not know such a window. */
bool hd_controls_add(HdPlace *place, HdElement element); /* those of USER32 */
bool hd_accessible_add(HdPlace *place);                  /* whatever MSAA describes */
bool hd_lists_add(HdPlace *place, HdElement element);    /* the common controls */

/* Adds the parts of a window whose framework has a tree for UI Automation. False if it has none,
 * or if that is not loaded. */
bool hd_automation_add(const HdPlace *place);
void hd_automation_load(void);

/* Whether it is a list view with columns, of which MSAA would give only the first. */
bool hd_lists_is_table(HWND window);

void hd_accessible_add_menu_bar(HdPlace place);
