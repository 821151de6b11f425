/* The copy of a desktop's record that lies in its own directory, so that the directory can be
 * recovered without the database. It is written only after the record is synced, and so is never
 * newer than the right database. */
#pragma once

#include "provisioner/desktop.h"

#define HD_RECORD_COPY_FILE "record.json"

/* All zeroes is an empty one. */
typedef struct {
    HdDesktopRecord record;
    GArray *layers;  /* of HdLayer */
    GArray *parents; /* of HdId: what it descends from, as lineage.h has it */
} HdRecordCopy;

/* Waits until its files, its stored record and the copy would survive a power cut. */
HD_WAITS bool hd_desktop_sync_with_copy(HdDesktop *desktop, GError **error);

bool hd_record_copy_read(const char *directory, HdRecordCopy *copy, GError **error);
bool hd_record_copy_parse(GBytes *content, HdRecordCopy *copy, GError **error);
void hd_record_copy_clear(HdRecordCopy *copy);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdRecordCopy, hd_record_copy_clear)
