/* Which element of the screen an action means, and the roles that elements have. */
#pragma once

#include <stdbool.h>

/* An element must fit every member that is set. */
typedef struct {
    char *role;
    char *name;
    char *label;
    char *window; /* a part of its title */
    int id;       /* from an earlier reading */
} HdSelector;

static inline bool hd_selector_names_element(const HdSelector *selector) {
    return selector->role || selector->name || selector->label || selector->id;
}

typedef enum {
    /* It holds others, so a click on it must ask for its role or id. It gets no mark. */
    HD_ROLE_CONTAINER = 1 << 0,
    /* Without a name of its own, it is named by what is in it. */
    HD_ROLE_NAMED_BY_CONTENT = 1 << 1,
    /* Text labels it. */
    HD_ROLE_LABELLED = 1 << 2,
    /* It can be typed into. */
    HD_ROLE_FIELD = 1 << 3,
} HdRoleTrait;

typedef struct {
    const char *name;
    unsigned traits;
} HdRole;

/* One of ARIA's roles, or "text". NULL for any other name. */
const HdRole *hd_role_find(const char *name);
