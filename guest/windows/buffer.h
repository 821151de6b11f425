/* Memory. Running out of it ends the program, which its service then starts again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HD_COUNT(array) (sizeof(array) / sizeof *(array))
#define HD_MIN(left, right) ((left) < (right) ? (left) : (right))
#define HD_PRINTF(place) __attribute__((format(printf, place, (place) + 1)))

#define hd_autofree __attribute__((cleanup(hd_free_at)))
#define hd_autoclear __attribute__((cleanup(hd_buffer_clear)))

/* All zeroes is an empty one. Once anything has been added, two NULs follow the bytes. */
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} HdBuffer;

/* Gives zeroes. */
void *hd_allocate(size_t size);
void hd_free_at(void *address_of_pointer);

void hd_buffer_add(HdBuffer *buffer, const void *bytes, size_t count);
void hd_buffer_print(HdBuffer *buffer, const char *format, ...) HD_PRINTF(2);

/* Removes the first `count` bytes. */
void hd_buffer_drop(HdBuffer *buffer, size_t count);
void hd_buffer_clear(HdBuffer *buffer);
