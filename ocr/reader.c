#include "ocr/reader.h"

#include "common/fair_queue.h"
#include "ocr/engine.h"
#include "ocr/lines.h"

enum {
    MAX_CACHED_LINES = 2 * HD_OCR_MAX_LINES,
    MAX_INK_BYTES = 32 << 20,
};

typedef struct {
    HdOcrEngine *engine; /* may be NULL */
    bool is_taken;
} Slot;

struct HdOcrReader {
    Slot slots[HD_OCR_ENGINES];
    HdFairQueue readings;
    HdFairQueue watchers;     /* pass this first, so that one at most is ahead of their signer */
    HdFairQueue wanting_slot; /* all under the empty id, so that the earliest is served first */
    HdCondition slot_freed;
    GHashTable *cache; /* by a line's digest: the page of its words */
    int64_t used_us;
    bool awaits_idleness;
};

typedef struct {
    HdRect box;
    GBytes *ink;
    char *digest;
} Line;

typedef struct {
    const HdOcrRequest *request;
    GArray *lines;
    bool is_too_much;
} Cutting;

HdOcrReader *hd_ocr_reader_new(void) {
    HdOcrReader *reader = g_new0(HdOcrReader, 1);
    reader->cache =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return reader;
}

static gboolean is_owned_by(void *digest, void *words, void *owner) {
    return g_str_has_prefix(digest, owner);
}

void hd_ocr_reader_forget(HdOcrReader *reader, const char *owner) {
    g_hash_table_foreach_remove(reader->cache, is_owned_by, (void *)owner);
}

static void clear_line(void *data) {
    Line *line = data;
    g_bytes_unref(line->ink);
    g_free(line->digest);
}

static void cut_lines(void *data) {
    Cutting *cutting = data;
    const HdOcrRequest *request = cutting->request;
    g_autoptr(GArray) boxes = hd_ocr_find_lines(request->frame, request->region);
    size_t ink_bytes = 0;
    for (guint i = 0; i < boxes->len && !cutting->is_too_much; i++) {
        Line line = {g_array_index(boxes, HdRect, i)};
        line.ink = hd_ocr_line_ink(request->frame, line.box);
        g_autofree char *sum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, line.ink);
        line.digest =
            g_strdup_printf("%s %s %d %s", request->owner, request->language, line.box.width, sum);
        g_array_append_val(cutting->lines, line);
        ink_bytes += g_bytes_get_size(line.ink);
        cutting->is_too_much = boxes->len > HD_OCR_MAX_LINES || ink_bytes > MAX_INK_BYTES;
    }
}

static void release_slot(HdOcrReader *reader, Slot *slot) {
    slot->is_taken = false;
    hd_condition_notify(&reader->slot_freed);
}

static HD_WAITS void stop_when_idle(void *data) {
    HdOcrReader *reader = data;
    for (int64_t idle_ms = 0; idle_ms < HD_OCR_IDLE_MS;) {
        hd_task_sleep_ms(HD_OCR_IDLE_MS - idle_ms);
        idle_ms = (g_get_monotonic_time() - reader->used_us) / 1000;
    }
    reader->awaits_idleness = false;
    g_hash_table_remove_all(reader->cache);
    for (Slot *slot = reader->slots; slot < reader->slots + HD_OCR_ENGINES; slot++) {
        if (!slot->is_taken) {
            g_clear_pointer(&slot->engine, hd_ocr_engine_stop);
        }
    }
}

static void note_use(HdOcrReader *reader) {
    reader->used_us = g_get_monotonic_time();
    if (!reader->awaits_idleness) {
        reader->awaits_idleness = true;
        hd_task_start(stop_when_idle, reader);
    }
}

static bool has_language(const Slot *slot, const char *language) {
    return slot->engine && hd_ocr_engine_has_language(slot->engine, language);
}

/* One that has the language, or else one that has none, or else any. */
static Slot *best_free_slot(HdOcrReader *reader, const char *language) {
    Slot *best = NULL;
    for (Slot *slot = reader->slots; slot < reader->slots + HD_OCR_ENGINES; slot++) {
        if (!slot->is_taken && has_language(slot, language)) {
            return slot;
        }
        if (!slot->is_taken && (!best || best->engine)) {
            best = slot;
        }
    }
    return best;
}

static HD_WAITS Slot *await_free_slot(HdOcrReader *reader, const HdOcrRequest *request,
                                      GError **error) {
    g_auto(HdTicket) ticket = {0};
    Slot *slot = NULL;
    bool ok = hd_fair_queue_wait(&reader->wanting_slot, hd_id_from(NULL), &ticket, request->cancel,
                                 error);
    while (ok && !(slot = best_free_slot(reader, request->language))) {
        ok = hd_cancel_wait(request->cancel, &reader->slot_freed, HD_NO_DEADLINE, error);
    }
    return slot;
}

static HD_WAITS Slot *take_slot(HdOcrReader *reader, const HdOcrRequest *request, GError **error) {
    Slot *slot = await_free_slot(reader, request, error);
    if (!slot) {
        return NULL;
    }
    slot->is_taken = true;
    if (!has_language(slot, request->language)) {
        g_clear_pointer(&slot->engine, hd_ocr_engine_stop);
        slot->engine = hd_ocr_engine_start(request->language, error);
    }
    if (!slot->engine) {
        release_slot(reader, slot);
        return NULL;
    }
    return slot;
}

/* The words are borrowed until the next wait. `*slot` is taken when it is first needed. */
static HD_WAITS const GArray *read_line(HdOcrReader *reader, const HdOcrRequest *request,
                                        const Line *line, Slot **slot, GError **error) {
    GArray *words = g_hash_table_lookup(reader->cache, line->digest);
    if (words) {
        return words;
    }
    *slot = *slot ? *slot : take_slot(reader, request, error);
    if (!*slot || !hd_cancel_check(request->cancel, error)) {
        return NULL;
    }
    words =
        hd_ocr_engine_read((*slot)->engine, line->ink, line->box.width, line->box.height, error);
    if (!words) {
        g_clear_pointer(&(*slot)->engine, hd_ocr_engine_stop);
        return NULL;
    }
    if (!hd_cancel_check(request->cancel, error)) {
        g_array_unref(words); /* its owner may have been forgotten meanwhile */
        return NULL;
    }
    if (g_hash_table_size(reader->cache) >= MAX_CACHED_LINES) {
        g_hash_table_remove_all(reader->cache);
    }
    g_hash_table_replace(reader->cache, g_strdup(line->digest), words);
    return words;
}

static void add_words(GArray *page, const GArray *words, HdRect line) {
    for (guint i = 0; i < words->len; i++) {
        HdWord word = g_array_index(words, HdWord, i);
        word.text = g_strdup(word.text);
        word.box.x += line.x;
        word.box.y += line.y;
        g_array_append_val(page, word);
    }
}

static HD_WAITS GArray *read_page(HdOcrReader *reader, const HdOcrRequest *request,
                                  GError **error) {
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    g_array_set_clear_func(lines, clear_line);
    Cutting cutting = {request, lines};
    hd_task_offload(cut_lines, &cutting);
    if (cutting.is_too_much) {
        hd_error_set(error, HD_ERROR_TOO_LARGE,
                     "there are more than %d pieces of text, or things like it: give a smaller "
                     "\"region\"",
                     HD_OCR_MAX_LINES);
        return NULL;
    }
    Slot *slot = NULL;
    /* A missing language must not pass for a blank screen. */
    if (lines->len == 0 && !(slot = take_slot(reader, request, error))) {
        return NULL;
    }
    GArray *page = hd_ocr_page_new();
    for (guint i = 0; page && i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        const GArray *words = read_line(reader, request, line, &slot, error);
        if (words) {
            add_words(page, words, line->box);
        } else {
            g_clear_pointer(&page, g_array_unref);
        }
    }
    if (slot) {
        release_slot(reader, slot);
    }
    note_use(reader);
    if (page) {
        hd_ocr_page_arrange(page);
    }
    return page;
}

HD_WAITS GArray *hd_ocr_read(HdOcrReader *reader, const HdOcrRequest *request, GError **error) {
    g_auto(HdTicket) as_watcher = {0};
    g_auto(HdTicket) ticket = {0};
    HdId id = request->identity_id;
    if ((request->only_watches &&
         !hd_fair_queue_wait(&reader->watchers, id, &as_watcher, request->cancel, error)) ||
        !hd_fair_queue_wait(&reader->readings, id, &ticket, request->cancel, error)) {
        return NULL;
    }
    return read_page(reader, request, error);
}
