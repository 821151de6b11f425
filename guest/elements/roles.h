/* AT-SPI's roles and states in ARIA's words. */
#pragma once

#include "guest/elements/bus.h"

typedef enum {
    HD_ROLE_LEAF = 1 << 0,     /* what is inside it is not read */
    HD_ROLE_LABELLED = 1 << 1, /* another element may label it */
    HD_ROLE_TEXT = 1 << 2,     /* its value is its text */
    HD_ROLE_NUMBER = 1 << 3,   /* its value is a number */
    HD_ROLE_CLIPS = 1 << 4,    /* nothing inside it shows outside its box */
    HD_ROLE_POPS = 1 << 5,     /* what is inside it may be in a popup window */
    HD_ROLE_MANY = 1 << 6,     /* it may have more children than can be listed */
    HD_ROLE_NAMED = 1 << 7,    /* it is listed only if it has a name */
} HdRoleTrait;

typedef struct {
    const char *name; /* NULL for what only arranges others */
    unsigned traits;
} HdRole;

HdRole hd_role_of(AtspiRole role, uint64_t states);
json_t *hd_states_to_json(AtspiRole role, uint64_t states);
