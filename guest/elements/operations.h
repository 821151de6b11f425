/* What hotdesk-elements does for the host. */
#pragma once

#include "guest/elements/bus.h"
#include "guest/elements/stack.h"

/* Each adds its results to `reply`. */
bool hd_elements_read(HdBus *bus, const HdStack *stack, const json_t *request, json_t *reply,
                      GError **error);
bool hd_element_check(HdBus *bus, const HdStack *stack, const json_t *request, json_t *reply,
                      GError **error);
bool hd_open(const json_t *request, json_t *reply, GError **error);
