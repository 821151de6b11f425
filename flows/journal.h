/* What became of each row. A change survives a power cut once its function has returned. */
#pragma once

#include "flows/row.h"

/* Facts that are objects: HdFlow's `names`, and HdScope's `run_read`. */
#define HD_FACT_NAMES "names"
#define HD_FACT_READ "read"

typedef struct HdJournal HdJournal;

/* A journal is a directory (journal_file.c), or the service keeps it (link.h). */
typedef struct {
    GPtrArray *(*rows)(HdJournal *journal);
    bool (*store)(HdJournal *journal, const HdRow *const *rows, size_t count, GError **error);
    char *(*write_picture)(HdJournal *journal, const char *name, GBytes *png, GError **error);
    char *(*recall)(HdJournal *journal, const char *name);
    bool (*note)(HdJournal *journal, const char *name, const char *value, GError **error);
    void (*close)(HdJournal *journal);
} HdJournalKind;

struct HdJournal {
    const HdJournalKind *kind;
    char *directory; /* NULL if the service keeps it */
};

typedef enum {
    HD_JOURNAL_READ,     /* it must exist, and may be in use */
    HD_JOURNAL_CHANGE,   /* it must exist. This and the next two exclude each other */
    HD_JOURNAL_CREATE,   /* it is made if it is missing */
    HD_JOURNAL_REHEARSE, /* it may be missing, and changes are forgotten */
} HdJournalMode;

HdJournal *hd_journal_open(const char *directory, HdJournalMode mode, GError **error);
void hd_journal_close(HdJournal *journal);

/* Every row. One that a dead run left running is given as held. */
GPtrArray *hd_journal_rows(HdJournal *journal);

bool hd_journal_store(HdJournal *journal, const HdRow *row, GError **error);

/* Stores these HdRow in their order. After a failure, only the first few may have been stored. */
bool hd_journal_store_all(HdJournal *journal, const GPtrArray *rows, GError **error);

/* Changes the row, which then has no cause, and stores it. `reason` may be NULL. */
bool hd_journal_set_state(HdJournal *journal, HdRow *row, HdRowState state, const char *reason,
                          GError **error);
bool hd_journal_keep_picture(HdJournal *journal, HdRow *row, GBytes *png, GError **error);

/* Writes a picture, and gives its path, or its id in the service. A row's has no `name`. */
char *hd_journal_write_picture(HdJournal *journal, const char *name, GBytes *png, GError **error);

/* Facts about the runs, by name. NULL is an absent one. The caller frees what it gets. */
char *hd_journal_recall(HdJournal *journal, const char *name);
bool hd_journal_note(HdJournal *journal, const char *name, const char *value, GError **error);

/* The same for objects. An absent one is empty. */
json_t *hd_journal_recall_json(HdJournal *journal, const char *name);
bool hd_journal_note_json(HdJournal *journal, const char *name, const json_t *value,
                          GError **error);

/* For a journal in a directory. */
json_t *hd_journal_row_to_json(const HdJournal *journal, const HdRow *row);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdJournal, hd_journal_close)
