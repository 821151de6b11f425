#include "common/page.h"

json_t *hd_page_new(json_t *items, int limit, const char *cursor_field) {
    bool more = json_array_remove(items, limit) == 0;
    json_t *next = more ? json_object_get(json_array_get(items, limit - 1), cursor_field) : NULL;
    return json_pack("{s:o, s:O?}", "items", items, "next", next);
}
