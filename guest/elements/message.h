/* D-Bus messages as bytes: calls with plain arguments, and their answers. Both ends are on one
 * machine, so all is little-endian. */
#pragma once

#include <glib.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#define HD_MESSAGE_START_BYTES 16

typedef struct {
    const char *program, *path, *interface, *method;
} HdCall;

/* The arguments are a type, which is 's', 'i' or 'u', and a pointer to its value; up to a type 0.
 */
void hd_message_append_call(GString *bytes, uint32_t serial, const HdCall *call, int first_type,
                            va_list arguments);

/* What is left to read of a message. After a fault it is empty, and gives 0 or NULL. */
typedef struct {
    const char *message;
    size_t at, end;
} HdValues;

typedef struct {
    uint32_t serial; /* of the call; 0 if the message answers none */
    const char
        *signature; /* of the values, or of what their one variant holds; "" after an error */
    HdValues values;
} HdAnswer;

/* From its first HD_MESSAGE_START_BYTES. SIZE_MAX if those are of no message. */
size_t hd_message_size(const char *message);

/* It borrows from the message, which must be whole. */
HdAnswer hd_message_read(const char *message);

uint32_t hd_values_integer(HdValues *values);
double hd_values_real(HdValues *values);
const char *hd_values_text(HdValues *values); /* valid UTF-8 */
void hd_values_begin_struct(HdValues *values);

/* Passes over an array, and gives its items. */
HdValues hd_values_array(HdValues *values, bool holds_structs);
