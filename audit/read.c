#include "audit/read.h"

#include "audit/gap_table.h"
#include "audit/json.h"
#include "audit/private.h"
#include "audit/tables.h"
#include "common/task.h"

#include <sodium.h>

enum {
    PAGE_MAX_BYTES = 4 * 1024 * 1024,
    PAGE_MAX_SKIPPED = 20000,
    EXPORT_PAGE_ITEMS = 256,
    /* How long a search keeps the loop before it lets others run. */
    SLICE_US = 2000,
};

/* The entries from `low` to `high` are yet to be looked at. */
typedef struct {
    HdAudit *audit;
    HdAuditFilter filter;
    bool with_proof;
    bool with_gaps;
    int64_t low;
    int64_t high;
} Walk;

/* The key last used, which is never kept across a wait: it may be destroyed meanwhile. */
typedef struct {
    HdId id;
    bool is_loaded;
    HdCipherKey key;
} Opener;

HD_WAITS bool hd_audit_newest(HdAudit *audit, HdAuditLink *link, GError **error) {
    *link = (HdAuditLink){0};
    if (audit->shared) {
        HdAuditSearch search = {&(HdAuditFilter){.newest_first = true}, 1, G_MAXINT64, 1};
        g_autoptr(GArray) rows = audit->shared->search(audit->shared->data, search, error);
        if (rows && rows->len > 0) {
            *link = g_array_index(rows, HdAuditRow, 0).link;
        }
        return rows != NULL;
    }
    g_autoptr(HdQuery) query =
        hd_database_query(audit->database, HD_AUDIT_SELECT "ORDER BY seq DESC LIMIT 1", "");
    if (hd_query_next(query)) {
        g_bytes_unref(hd_audit_tables_read(query, link));
    }
    return true;
}

static HD_WAITS bool walk_begin(Walk *walk, GError **error) {
    const HdAuditFilter *filter = &walk->filter;
    HdAuditLink newest;
    if (!hd_audit_newest(walk->audit, &newest, error)) {
        return false;
    }
    walk->low = 1;
    walk->high = newest.seq;
    if (filter->cursor && filter->newest_first) {
        walk->high = MIN(walk->high, filter->cursor - 1);
    } else if (filter->cursor) {
        walk->low = MIN(walk->high, filter->cursor) + 1;
    }
    return true;
}

/* Moves past `seq`. */
static void walk_pass(Walk *walk, int64_t seq) {
    if (walk->filter.newest_first) {
        walk->high = seq - 1;
    } else {
        walk->low = seq + 1;
    }
}

static bool load_key(HdAudit *audit, const char *id, HdCipherKey *key) {
    if (!hd_id_is_valid(id, "idn")) {
        return hd_vault_load_desktop_key(audit->identities, id, key, NULL);
    }
    return !hd_vault_is_destroyed(audit->identities, id) &&
           hd_vault_load_data_key(audit->identities, id, key, NULL);
}

static json_t *open_entry(const Walk *walk, Opener *opener, const HdAuditLink *link,
                          GBytes *sealed) {
    const char *id = link->sealed_for.text;
    if (!g_str_equal(opener->id.text, id)) {
        opener->id = link->sealed_for;
        opener->is_loaded = load_key(walk->audit, id, &opener->key);
    }
    HdAuditSalt salt;
    g_autoptr(GBytes) plain =
        opener->is_loaded ? hd_vault_open(&opener->key, HD_AUDIT_SEAL_CONTEXT, sealed, NULL) : NULL;
    g_autoptr(json_t) content = plain ? hd_audit_content_decode(plain, &salt) : NULL;
    bool is_erased =
        !content && (hd_vault_is_destroyed(walk->audit->identities, id) ||
                     hd_vault_is_destroyed(walk->audit->identities, link->identity_id.text));
    json_t *entry = hd_audit_to_json(link, content, is_erased);
    if (walk->with_proof) {
        hd_audit_add_proof(entry, link, content ? &salt : NULL);
    }
    return entry;
}

typedef struct {
    json_t *items;
    size_t limit;
    size_t bytes;
    size_t skipped; /* for failing the filter's test */
    int64_t last_seq;
    bool has_more;
} Page;

/* For when there is a next entry. */
static bool has_room(Page *page) {
    page->has_more = json_array_size(page->items) == page->limit || page->bytes > PAGE_MAX_BYTES ||
                     page->skipped == PAGE_MAX_SKIPPED;
    return !page->has_more;
}

static void offer(Walk *walk, Page *page, Opener *opener, const HdAuditRow *row) {
    const HdAuditTest *test = &walk->filter.test;
    HdAuditGap span = hd_audit_row_span(row);
    g_autoptr(json_t) entry = row->sealed ? open_entry(walk, opener, &row->link, row->sealed)
                                          : hd_audit_gap_to_json(&span);
    if (row->sealed && test->passes && !test->passes(entry, test->data)) {
        page->skipped++;
    } else {
        json_array_append(page->items, entry);
        page->bytes += row->sealed ? g_bytes_get_size(row->sealed) : 0;
    }
    page->last_seq = row->link.seq;
    walk_pass(walk, row->link.seq);
}

/* Reads on in one block, until that ends, the page is full, or the time is up. */
static void read_block(Walk *walk, Page *page, int64_t deadline_us) {
    bool backwards = walk->filter.newest_first;
    int64_t start = backwards ? walk->high : walk->low;
    int64_t first = start - start % HD_AUDIT_BLOCK_ENTRIES;
    int64_t low = MAX(walk->low, first), high = MIN(walk->high, first + HD_AUDIT_BLOCK_ENTRIES - 1);
    g_autoptr(HdQuery) query =
        hd_audit_tables_search(walk->audit->database, &walk->filter, low, high);
    Opener opener = {0};
    bool is_over = true;
    while (is_over && query && hd_query_next(query)) {
        if (has_room(page)) {
            HdAuditRow row = {0};
            g_autoptr(GBytes) sealed = row.sealed = hd_audit_tables_read(query, &row.link);
            offer(walk, page, &opener, &row);
        }
        is_over = !page->has_more && g_get_monotonic_time() < deadline_us;
    }
    if (is_over) {
        walk_pass(walk, backwards ? low : high);
    }
    hd_cipher_key_wipe(&opener.key);
}

/* Reads on in the shared chain, by one search. */
static HD_WAITS bool read_shared(Walk *walk, Page *page, GError **error) {
    const HdAuditStore *store = walk->audit->shared;
    size_t wanted = page->limit - json_array_size(page->items) + 1 + page->skipped;
    HdAuditSearch search = {&walk->filter, walk->low, walk->high,
                            (int)MIN(wanted, EXPORT_PAGE_ITEMS + 1), walk->with_gaps};
    g_autoptr(GArray) rows = store->search(store->data, search, error);
    if (!rows) {
        return false;
    }
    if (rows->len == 0) {
        walk->low = walk->high + 1;
    }
    Opener opener = {0};
    for (guint i = 0; i < rows->len && has_room(page); i++) {
        offer(walk, page, &opener, &g_array_index(rows, HdAuditRow, i));
    }
    hd_cipher_key_wipe(&opener.key);
    return true;
}

/* Its items are NULL after a failure. */
static HD_WAITS Page read_page(Walk *walk, int limit, GError **error) {
    Page page = {json_array(), (size_t)limit};
    int64_t deadline_us = g_get_monotonic_time() + SLICE_US;
    while (walk->low <= walk->high && !page.has_more) {
        if (g_get_monotonic_time() >= deadline_us) {
            hd_task_sleep_ms(0);
            deadline_us = g_get_monotonic_time() + SLICE_US;
        }
        if (!walk->audit->shared) {
            read_block(walk, &page, deadline_us);
        } else if (!read_shared(walk, &page, error)) {
            json_decref(page.items);
            return (Page){0};
        }
    }
    return page;
}

HD_WAITS json_t *hd_audit_list(HdAudit *audit, HdAuditFilter filter, int limit, GError **error) {
    Walk walk = {audit, filter};
    Page page = walk_begin(&walk, error) ? read_page(&walk, limit, error) : (Page){0};
    if (!page.items) {
        return NULL;
    }
    return json_pack("{s:o, s:o?}", "items", page.items, "next",
                     page.has_more ? json_sprintf("%lld", (json_int_t)page.last_seq) : NULL);
}

typedef struct {
    HdAuditSink sink;
    void *sink_data;
    crypto_generichash_state hash;
} Export;

/* Takes `lines`. */
static HD_WAITS bool write_lines(Export *export, json_t *lines, GError **error) {
    g_autoptr(json_t) owned = lines;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(owned); i++) {
        g_autofree char *line = hd_json_dump(json_array_get(owned, i));
        g_string_append_c(g_string_append(text, line), '\n');
    }
    crypto_generichash_update(&export->hash, (const unsigned char *)text->str, text->len);
    return text->len == 0 || export->sink(text->str, text->len, export->sink_data, error);
}

static json_t *public_key_of(const HdAudit *audit) {
    return hd_audit_hex(&audit->signer.public_key, sizeof(HdAuditPublicKey));
}

static json_t *export_header(const Walk *walk) {
    const HdAuditFilter *filter = &walk->filter;
    json_t *given =
        json_pack("{s:s*, s:s*, s:s*, s:s*, s:o*, s:o*, s:o*}", "identity_id", filter->identity_id,
                  "desktop", filter->desktop_id, "event", filter->event, "outcome", filter->outcome,
                  "since", filter->since_ms ? hd_json_time(filter->since_ms) : NULL, "until",
                  filter->until_ms ? hd_json_time(filter->until_ms) : NULL, "cursor",
                  filter->cursor ? json_integer(filter->cursor) : NULL);
    json_object_update(given, filter->test.terms);
    return json_pack("{s:s, s:i, s:o, s:o, s:o}", "format", HD_AUDIT_EXPORT_FORMAT, "version",
                     HD_AUDIT_VERSION, "time", hd_json_time(hd_clock_now_ms()), "public_key",
                     public_key_of(walk->audit), "filter", given);
}

/* Only an export of the whole record accounts for the entries that have expired. A shared chain may
 * gain a gap at any time, and has its gaps among its entries. */
static HD_WAITS bool write_record(Export *export, Walk *walk, GError **error) {
    HdDatabase *database = walk->audit->database;
    json_t *header = export_header(walk);
    HdAuditGap gap;
    bool is_whole = json_object_size(json_object_get(header, "filter")) == 0;
    walk->with_gaps = is_whole && walk->audit->shared;
    bool has_gaps = is_whole && !walk->with_gaps && hd_audit_gaps_find(database, 1, &gap);
    if (has_gaps || walk->with_gaps) {
        json_object_set_new(header, "version", json_integer(HD_AUDIT_EXPORT_WITH_GAPS));
    }
    bool ok = write_lines(export, json_pack("[o]", header), error);
    for (int64_t last_seq = 0; ok && walk->low <= walk->high; hd_task_sleep_ms(0)) {
        json_t *lines = read_page(walk, EXPORT_PAGE_ITEMS, error).items;
        if (has_gaps) {
            hd_audit_gaps_insert(database, lines, &last_seq);
        }
        ok = lines && write_lines(export, lines, error);
    }
    return ok;
}

/* The last line signs all before it, so that not even a filtered export can lose a line unseen. */
HD_WAITS bool hd_audit_export(HdAudit *audit, HdAuditFilter filter, HdAuditSink sink,
                              void *sink_data, GError **error) {
    filter.newest_first = false;
    Walk walk = {audit, filter, .with_proof = true};
    Export export = {sink, sink_data};
    HdAuditHash hash;
    crypto_generichash_init(&export.hash, NULL, 0, sizeof hash);
    audit->exports++;
    bool ok = walk_begin(&walk, error) && hd_database_sync(audit->database, error) &&
              write_record(&export, &walk, error);
    audit->exports--;
    hd_condition_notify(&audit->export_ended);
    crypto_generichash_state so_far = export.hash;
    crypto_generichash_final(&so_far, hash.bytes, sizeof hash);
    HdAuditSignature signature = hd_audit_sign(&audit->signer, &hash);
    return ok &&
           write_lines(&export,
                       json_pack("[{s:o}]", "end", hd_audit_hex(&signature, sizeof signature)),
                       error);
}

HD_WAITS json_t *hd_audit_checkpoint(HdAudit *audit, GError **error) {
    HdAuditLink link;
    if (!hd_audit_newest(audit, &link, error)) {
        return NULL;
    }
    if (!link.seq) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "the audit record has no entry yet");
        return NULL;
    }
    if (!hd_database_sync(audit->database, error)) {
        return NULL;
    }
    return json_pack("{s:i, s:I, s:o, s:o, s:o, s:o}", "version", HD_AUDIT_VERSION, "seq",
                     (json_int_t)link.seq, "time", hd_json_time(hd_clock_now_ms()), "hash",
                     hd_audit_hex(&link.hash, sizeof link.hash), "signature",
                     hd_audit_hex(&link.signature, sizeof link.signature), "public_key",
                     public_key_of(audit));
}
