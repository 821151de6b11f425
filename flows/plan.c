#include "flows/plan.h"

#include "flows/batch.h"

#include <string.h>

static bool any_was_begun(const GPtrArray *rows) {
    for (guint i = 0; i < rows->len; i++) {
        if (((const HdRow *)rows->pdata[i])->state != HD_ROW_PENDING) {
            return true;
        }
    }
    return false;
}

static bool keep_key_columns(HdJournal *journal, const HdFlow *flow, const GPtrArray *stored,
                             GError **error) {
    g_autofree char *now = hd_batch_key_columns(flow);
    g_autofree char *before = hd_journal_recall(journal, "key");
    if (before && !g_str_equal(before, now) && any_was_begun(stored)) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the journal tells rows apart by [%s], and the flow now by [%s]: write "
                       "\"key: [%s]\" in the flow, or use another journal or job for other rows",
                       before, now, before);
    }
    return hd_journal_note(journal, "key", now, error);
}

/* Gives the column, and in `*old` what it held. */
static const char *changed_column(const json_t *before, json_t *now, const char **old) {
    const char *column;
    json_t *value;
    json_object_foreach (now, column, value) {
        *old = json_string_value(json_object_get(before, column));
        g_autofree char *a = *old ? g_utf8_normalize(*old, -1, G_NORMALIZE_NFC) : NULL;
        g_autofree char *b = g_utf8_normalize(json_string_value(value), -1, G_NORMALIZE_NFC);
        if (a && !g_str_equal(g_strstrip(a), g_strstrip(b))) {
            return column;
        }
    }
    return NULL;
}

/* As the end of a sentence, or NULL. */
static char *describe_change(const HdRow *before, const HdRow *now) {
    const char *old = NULL;
    const char *column = changed_column(before->values, now->values, &old);
    size_t count = json_array_size(before->lines);
    if (!column && before->lines && count != json_array_size(now->lines)) {
        return g_strdup_printf("it had %zu lines", count);
    }
    for (size_t i = 0; !column && i < count; i++) {
        column =
            changed_column(json_array_get(before->lines, i), json_array_get(now->lines, i), &old);
    }
    return column ? g_strdup_printf("its %s was \"%s\"", column, old) : NULL;
}

/* A flow of version 1 cannot say where its program saves, so it is only warned. A new desktop each
 * night is usual, and is no more than pointed out. */
static void doubt_place(HdRow *row, const HdPlanOptions *options) {
    if (!*options->places || !row->keyed_on) {
        return;
    }
    const char *now = "";
    for (const char *const *place = options->places; *place; place++) {
        now = hd_row_was_keyed_at(row, *place) ? *place : now;
    }
    if (g_str_equal(row->keyed_on, now) || options->flow->saves_to_server) {
        if (row->cause == HD_ROW_CAUSE_RESTORED) {
            hd_row_mark(row, HD_ROW_DONE, HD_ROW_CAUSE_NONE, NULL);
        }
        return;
    }
    if (!*now) {
        int id_length = (int)strcspn(row->keyed_on, " ");
        hd_row_mark(
            row, HD_ROW_DONE, HD_ROW_CAUSE_RESTORED,
            g_strdup_printf("it was keyed on another desktop, %.*s", id_length, row->keyed_on));
        return;
    }
    hd_row_mark(row, options->flow->version > 1 ? HD_ROW_HELD : HD_ROW_DONE, HD_ROW_CAUSE_RESTORED,
                g_strdup("the desktop went back, by a restore or a reset, after it was keyed"));
}

static bool starts_afresh(const HdRow *before, bool has_changed, const HdPlanOptions *options) {
    return (before->state == HD_ROW_FAILED && options->retries_failed) ||
           (before->state == HD_ROW_REJECTED && has_changed) ||
           (before->state == HD_ROW_HELD && before->cause == HD_ROW_CAUSE_CORRECTION &&
            options->is_new_batch) ||
           (before->state == HD_ROW_PENDING && before->cause == HD_ROW_CAUSE_LEFT);
}

static void carry_over(HdRow *row, const HdRow *before, const HdPlanOptions *options) {
    g_autofree char *change = describe_change(before, row);
    if (starts_afresh(before, change != NULL, options)) {
        return;
    }
    hd_row_mark(row, before->state, before->cause, g_strdup(before->reason));
    row->read = json_incref(before->read);
    row->picture = g_strdup(before->picture);
    row->keyed_on = g_strdup(before->keyed_on);
    row->changed_ms = before->changed_ms;
    bool is_done = before->state == HD_ROW_DONE;
    if (change && (is_done || hd_row_is_in_doubt(before))) {
        hd_row_mark(
            row, HD_ROW_HELD, HD_ROW_CAUSE_CHANGED,
            g_strdup_printf("it %s keyed when %s", is_done ? "was" : "may have been", change));
    } else if (is_done) {
        doubt_place(row, options);
    }
}

/* What survives a spreadsheet that drops leading zeros, or a change of case or accents. */
static char *loose_key(const HdRow *row) {
    g_autofree char *plain = g_utf8_normalize(row->key, -1, G_NORMALIZE_NFKD);
    GString *loose = g_string_new(NULL);
    bool is_in_number = false;
    for (const char *at = plain; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_unichar_tolower(g_utf8_get_char(at));
        if (g_unichar_isalnum(character) && (character != '0' || is_in_number)) {
            g_string_append_unichar(loose, character);
        }
        is_in_number = g_unichar_isdigit(character) && (character != '0' || is_in_number);
    }
    return g_string_free(loose, FALSE);
}

/* When the key of a keyed row is corrected, that row seems to have gone and a new one to have come.
 * A sheet that shares no row with the last is taken for the next batch. */
static void hold_possible_corrections(const GPtrArray *fresh, const GPtrArray *gone,
                                      bool is_same_batch) {
    g_autoptr(GHashTable) by_loose_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < gone->len; i++) {
        g_hash_table_insert(by_loose_key, loose_key(gone->pdata[i]), gone->pdata[i]);
    }
    for (guint i = 0; gone->len > 0 && i < fresh->len; i++) {
        HdRow *row = fresh->pdata[i];
        g_autofree char *loose = loose_key(row);
        const HdRow *twin = g_hash_table_lookup(by_loose_key, loose);
        if (twin || is_same_batch) {
            hd_row_mark(row, HD_ROW_HELD, HD_ROW_CAUSE_CORRECTION,
                        g_strdup_printf("it may be a correction of a keyed row that has left the "
                                        "file, such as \"%s\"",
                                        (twin ? twin : (const HdRow *)gone->pdata[0])->key));
        }
    }
}

/* A row that the plan itself held may stand for one that was keyed, but a total does not. */
static bool may_have_been_keyed(const HdRow *row) {
    return row->state == HD_ROW_DONE ||
           (row->state == HD_ROW_HELD && row->cause != HD_ROW_CAUSE_TOTAL);
}

/* A total comes with every batch, so it tells nothing of which this is. Gives whether the row does
 * show that the batch is the last one. */
static bool match_row(HdRow *row, const HdRow *before, const HdPlanOptions *options) {
    bool is_total = row->cause == HD_ROW_CAUSE_TOTAL;
    /* The flow has rules now, by which this is data. */
    bool was_taken_for_total =
        before && before->state == HD_ROW_HELD && before->cause == HD_ROW_CAUSE_TOTAL && !is_total;
    if (before && !was_taken_for_total) {
        carry_over(row, before, options);
    }
    if (is_total && (!before || (before->state == HD_ROW_DONE && row->state == HD_ROW_HELD &&
                                 !before->keyed_on))) {
        hd_row_mark(row, HD_ROW_HELD, HD_ROW_CAUSE_TOTAL,
                    g_strdup("it looks like a total, and was not keyed"));
    } else if (row->state == HD_ROW_PENDING) {
        row->cause = HD_ROW_CAUSE_NONE;
    } else if (is_total && row->state != HD_ROW_HELD && !row->keyed_on) {
        row->cause = HD_ROW_CAUSE_TOTAL;
    }
    return before && before->line > 0 && !is_total;
}

/* Storing a plan may be cut short. The next attempt then finds some of the file's rows in the
 * journal, which must not pass for those of the last batch. So the first verdict on a file stands.
 */
static bool keep_verdict(HdJournal *journal, const GPtrArray *rows, bool *is_same_batch,
                         GError **error) {
    g_autoptr(GChecksum) ids = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < rows->len; i++) {
        g_checksum_update(ids, (const guchar *)((const HdRow *)rows->pdata[i])->id, -1);
    }
    g_autofree char *last_new = hd_journal_recall(journal, "new batch");
    *is_same_batch &= g_strcmp0(last_new, g_checksum_get_string(ids)) != 0;
    return hd_journal_note(journal, "new batch", *is_same_batch ? NULL : g_checksum_get_string(ids),
                           error);
}

static bool match_rows(HdJournal *journal, const GPtrArray *rows, const GPtrArray *stored,
                       const HdPlanOptions *options, GError **error) {
    g_autoptr(GHashTable) unclaimed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < stored->len; i++) {
        g_hash_table_insert(unclaimed, ((HdRow *)stored->pdata[i])->id, stored->pdata[i]);
    }
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    bool is_same_batch = false;
    for (guint i = 0; i < rows->len; i++) {
        HdRow *row = rows->pdata[i];
        const HdRow *before = g_hash_table_lookup(unclaimed, row->id);
        g_hash_table_remove(unclaimed, row->id);
        is_same_batch |= match_row(row, before, options);
        if (!before && row->state == HD_ROW_PENDING) {
            g_ptr_array_add(fresh, row);
        }
    }
    if (!keep_verdict(journal, rows, &is_same_batch, error)) {
        return false;
    }
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (guint i = 0; i < stored->len; i++) {
        HdRow *row = stored->pdata[i];
        if (row->line == 0 || !g_hash_table_contains(unclaimed, row->id)) {
            continue;
        }
        if (may_have_been_keyed(row) && !options->is_new_batch) {
            g_ptr_array_add(gone, row);
        } else if (row->state == HD_ROW_PENDING && (options->is_new_batch || !is_same_batch)) {
            hd_row_mark(row, HD_ROW_PENDING, HD_ROW_CAUSE_LEFT,
                        g_strdup("another file came before it was keyed"));
        }
    }
    hold_possible_corrections(fresh, gone, is_same_batch);
    return true;
}

/* The rows that have gone come last, as they are the evidence against those that are new. */
static bool store_rows(HdJournal *journal, const GPtrArray *stored, const GPtrArray *rows,
                       GError **error) {
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++) {
        g_hash_table_add(listed, ((HdRow *)rows->pdata[i])->id);
        g_ptr_array_add(changed, rows->pdata[i]);
    }
    for (guint i = 0; i < stored->len; i++) {
        HdRow *row = stored->pdata[i];
        if (row->line > 0 && !g_hash_table_contains(listed, row->id)) {
            row->line = 0;
            g_ptr_array_add(changed, row);
        }
    }
    return hd_journal_store_all(journal, changed, error);
}

bool hd_plan_make(HdJournal *journal, const GPtrArray *rows, const HdPlanOptions *options,
                  GError **error) {
    g_autoptr(GPtrArray) stored = hd_journal_rows(journal);
    if (!keep_key_columns(journal, options->flow, stored, error) ||
        !match_rows(journal, rows, stored, options, error)) {
        return false;
    }
    for (guint i = 0; options->is_outdated && i < rows->len; i++) {
        HdRow *row = rows->pdata[i];
        if (row->state == HD_ROW_PENDING) {
            hd_row_mark(row, HD_ROW_HELD, HD_ROW_CAUSE_NONE,
                        g_strdup("it may have been keyed after the backup was made"));
        }
    }
    return hd_journal_note_json(journal, HD_FACT_NAMES, options->flow->names, error) &&
           store_rows(journal, stored, rows, error);
}
