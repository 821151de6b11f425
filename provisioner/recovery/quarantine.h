/* Desktops, snapshots and committed images that lie in the home, and that the database does not
 * know. They are kept in HOME/identities/ID/quarantine, until the right database is back or the
 * admin recovers or deletes them. Erasure reaches them as it reaches the rest. */
#pragma once

#include "provisioner/provisioner.h"
#include "provisioner/store/record_copy.h"

typedef enum {
    HD_KIND_DESKTOP,
    HD_KIND_SNAPSHOT,
    HD_KIND_IMAGE,
    HD_KIND_COUNT,
} HdKind;

/* A plain value. */
typedef struct {
    HdId id;
    HdId identity_id; /* in whose directory it lies; the database may not know that one either */
    HdKind kind;
} HdQuarantined;

/* An array of HdQuarantined, by id. It reads only directories, and so needs no service. */
GArray *hd_quarantine_list(const char *home);

bool hd_quarantine_find(HdProvisioner *provisioner, const char *id, HdQuarantined *item,
                        GError **error);

HD_WAITS json_t *hd_quarantine_describe(HdProvisioner *provisioner, const HdQuarantined *item);

/* Makes it a desktop, snapshot or image of that identity. `name` may be NULL for the one that it
 * had. */
HD_WAITS bool hd_quarantine_recover(HdProvisioner *provisioner, const HdQuarantined *item,
                                    const char *identity_id, const char *name, GError **error);

/* Ends its machine too. The first asks for legal holds; the second is erasure's. */
HD_WAITS bool hd_quarantine_delete(HdProvisioner *provisioner, const HdQuarantined *item,
                                   GError **error);
HD_WAITS void hd_quarantine_destroy(HdProvisioner *provisioner, const HdQuarantined *item);

/* The rest is this folder's. */

/* Where it lies in quarantine, and where it would lie as `identity_id`'s. */
char *hd_quarantine_directory(const HdProvisioner *provisioner, const HdQuarantined *item);
char *hd_quarantine_place(HdProvisioner *provisioner, const HdQuarantined *item,
                          const char *identity_id);

/* Moves what `to` lacks. */
bool hd_quarantine_move(const char *from, const char *to, GError **error);

/* What its files say of it: a desktop's `copy`, or the `state` and `notes` of the others. */
typedef struct {
    HdRecordCopy copy;
    HdState *state;
    HdNotes notes;
    HdOrigin origin;
    GArray *parents; /* of HdId */
} HdContents;

HD_WAITS bool hd_quarantine_read(HdProvisioner *provisioner, const HdQuarantined *item,
                                 HdContents *contents, GError **error);
void hd_contents_clear(HdContents *contents);

/* Enters it in the lineage as `identity_id`'s. Fails if any of what it holds was erased. */
bool hd_quarantine_note_descent(HdProvisioner *provisioner, const HdQuarantined *item,
                                const char *identity_id, const HdContents *contents,
                                GError **error);

/* Call it at the start. Removes the directories that are disposable, quarantines those that no
 * record names, and puts back those that one names again. `*has_put_back` says if there were
 * any. */
HD_WAITS bool hd_quarantine_sort_directories(HdProvisioner *provisioner, bool *has_put_back,
                                             GError **error);

/* Call it at the start. Pauses each machine that runs a quarantined desktop, and ends the others
 * that no record names. */
HD_WAITS void hd_quarantine_sort_machines(HdProvisioner *provisioner);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdContents, hd_contents_clear)
