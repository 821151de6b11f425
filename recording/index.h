/* Which recordings and parts there are, and all of their SQL. Nothing here tells what was done or
 * shown. A part is listed before its file is made and after it is removed, so none is forgotten. */
#pragma once

#include "recording/part.h"
#include "recording/recorder.h"

typedef struct {
    HdId recording_id;
    HdId identity_id;
    int64_t first_step;
    HdPartExtent extent;
} HdListedPart;

bool hd_index_migrate(HdDatabase *database, GError **error);

bool hd_index_add(HdDatabase *database, const HdRecording *recording, GError **error);
void hd_index_end(HdDatabase *database, const char *desktop_id, int64_t now_ms);
void hd_index_reopen(HdDatabase *database, const char *id);
bool hd_index_remove(HdDatabase *database, const char *id, GError **error);
bool hd_index_count_lost(HdDatabase *database, const char *id, int64_t steps, int64_t next_step);

/* By its own id, or its desktop's. */
bool hd_index_find(HdDatabase *database, const char *id, HdRecording *recording);

/* These give HdRecording, oldest first. Those that are spent have ended by then, and are empty. */
GArray *hd_index_list(HdDatabase *database, HdRecordingFilter filter);
GArray *hd_index_list_unended(HdDatabase *database);
GArray *hd_index_list_spent(HdDatabase *database, int64_t ended_ms);

/* Adds the part, or brings it up to date. An open one may have more in its file. A `written_ms` of
 * 0 leaves that time as it is. */
bool hd_index_put_part(HdDatabase *database, const HdListedPart *part, int64_t written_ms,
                       bool is_open, GError **error);
bool hd_index_remove_part(HdDatabase *database, const HdListedPart *part, GError **error);

/* The first part that has this step or a later one. */
bool hd_index_find_part(HdDatabase *database, const char *id, int64_t step, HdListedPart *part);

/* These give HdListedPart. The second, those last written before `written_ms` and those of an
 * identity's oldest that take it over `limit_bytes`; it looks at one identity, or at all for NULL.
 * What is under a legal hold is neither listed nor counted. */
GArray *hd_index_list_open_parts(HdDatabase *database);
GArray *hd_index_list_old_parts(HdDatabase *database, const char *identity_id, int64_t written_ms,
                                int64_t limit_bytes);
