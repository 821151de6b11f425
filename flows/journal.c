#include "flows/journal.h"

#include "common/clock.h"

void hd_journal_close(HdJournal *journal) {
    journal->kind->close(journal);
}

GPtrArray *hd_journal_rows(HdJournal *journal) {
    return journal->kind->rows(journal);
}

bool hd_journal_store(HdJournal *journal, const HdRow *row, GError **error) {
    return journal->kind->store(journal, &row, 1, error);
}

bool hd_journal_store_all(HdJournal *journal, const GPtrArray *rows, GError **error) {
    return journal->kind->store(journal, (const HdRow *const *)rows->pdata, rows->len, error);
}

bool hd_journal_set_state(HdJournal *journal, HdRow *row, HdRowState state, const char *reason,
                          GError **error) {
    hd_row_mark(row, state, HD_ROW_CAUSE_NONE, g_strdup(reason));
    row->changed_ms = hd_clock_now_ms();
    if (state == HD_ROW_RUNNING) {
        g_clear_pointer(&row->picture, g_free);
    }
    return hd_journal_store(journal, row, error);
}

char *hd_journal_write_picture(HdJournal *journal, const char *name, GBytes *png, GError **error) {
    return journal->kind->write_picture(journal, name, png, error);
}

bool hd_journal_keep_picture(HdJournal *journal, HdRow *row, GBytes *png, GError **error) {
    g_autofree char *path = hd_journal_write_picture(journal, NULL, png, error);
    g_free(row->picture);
    row->picture = path ? g_path_get_basename(path) : NULL;
    return path && hd_journal_store(journal, row, error);
}

char *hd_journal_recall(HdJournal *journal, const char *name) {
    return journal->kind->recall(journal, name);
}

bool hd_journal_note(HdJournal *journal, const char *name, const char *value, GError **error) {
    return journal->kind->note(journal, name, value, error);
}

json_t *hd_journal_recall_json(HdJournal *journal, const char *name) {
    g_autofree char *text = hd_journal_recall(journal, name);
    json_t *value = text ? json_loads(text, 0, NULL) : NULL;
    return value ? value : json_object();
}

bool hd_journal_note_json(HdJournal *journal, const char *name, const json_t *value,
                          GError **error) {
    g_autofree char *text = hd_json_dump(value);
    return hd_journal_note(journal, name, text, error);
}

json_t *hd_journal_row_to_json(const HdJournal *journal, const HdRow *row) {
    g_autofree char *picture =
        row->picture ? g_build_filename(journal->directory, row->picture, NULL) : g_strdup("");
    json_t *json = hd_row_to_json(row);
    json_object_set_new(json, "picture", hd_json_text_or_null(picture));
    return json;
}
