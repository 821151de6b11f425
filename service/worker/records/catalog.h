/* The tables whose rows a worker shares, and the SQL that is made for each from its columns. */
#pragma once

#include "common/database.h"

typedef struct {
    const char *name;
    const char *key;       /* the columns that name a row on every worker */
    const char *scope;     /* SQL for the id of a row's item; none if all rows are fleet-wide */
    bool is_quiet;         /* it changes with each new desktop, so followers are not woken for it */
    const char *unwatched; /* columns that are copied, but whose change alone is not pushed */
} HdSharedTable;

/* Each comes after those that it refers to. It ends with one that has no name. */
extern const HdSharedTable hd_shared_tables[];

/* A key is a JSON array, and a row a JSON object with its blobs in hex. */
typedef struct {
    const HdSharedTable *table;
    char *watch;    /* makes the triggers anew */
    char *note_all; /* puts every row in the outbox */
    char *read;     /* from a key, the scope and the row */
    char *list;     /* from a scope, the keys */
    char *write;    /* takes a row, and needs the function from_hex */
    char *remove;   /* takes a key */
} HdTableSql;

/* NULL if the database has no such table yet. */
HdTableSql *hd_table_sql_new(HdDatabase *database, const HdSharedTable *table);
void hd_table_sql_free(HdTableSql *sql);
