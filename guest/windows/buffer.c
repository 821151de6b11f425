#include "guest/windows/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_PRINTED_BYTES 1024

void *hd_allocate(size_t size) {
    void *memory = calloc(1, size + 1);
    if (!memory) {
        abort();
    }
    return memory;
}

void hd_free_at(void *address_of_pointer) {
    free(*(void **)address_of_pointer);
}

void hd_buffer_add(HdBuffer *buffer, const void *bytes, size_t count) {
    if (!buffer->data || buffer->size + count + 2 > buffer->capacity) {
        buffer->capacity = 2 * buffer->size + count + 2;
        char *grown = realloc(buffer->data, buffer->capacity);
        if (!grown) {
            abort();
        }
        buffer->data = grown;
    }
    if (count > 0) {
        memcpy(buffer->data + buffer->size, bytes, count);
    }
    buffer->size += count;
    memset(buffer->data + buffer->size, 0, 2);
}

void hd_buffer_print(HdBuffer *buffer, const char *format, ...) {
    char text[MAX_PRINTED_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    hd_buffer_add(buffer, text, strlen(text));
}

void hd_buffer_drop(HdBuffer *buffer, size_t count) {
    if (count > 0) {
        buffer->size -= count;
        memmove(buffer->data, buffer->data + count, buffer->size + 2);
    }
}

void hd_buffer_clear(HdBuffer *buffer) {
    free(buffer->data);
    *buffer = (HdBuffer){0};
}
