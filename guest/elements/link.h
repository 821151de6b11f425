/* A D-Bus connection that sends its calls together, once an answer is awaited.
 *
 * libdbus writes each call by itself, which wakes the other end, so a guest with one processor
 * would switch between the two for every call. */
#pragma once

#include "guest/elements/message.h"

typedef struct HdLink HdLink;

/* NULL if nothing listens at the address. */
HdLink *hd_link_open(const char *address);
void hd_link_free(HdLink *link);

/* Gives the call's serial, which is never 0. The rest is as for hd_message_append_call. */
uint32_t hd_link_call(HdLink *link, const HdCall *call, int first_type, va_list arguments);

/* Sends what it can, and waits this long for anything to arrive. False once the link is broken. */
bool hd_link_exchange(HdLink *link, int timeout_ms);

/* NULL until it has arrived. It lasts until hd_link_forget. */
const HdAnswer *hd_link_answer(const HdLink *link, uint32_t serial);
void hd_link_forget(HdLink *link);
