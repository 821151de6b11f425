/* Whether the host has room for more. Clones share most of their memory, so what counts is what
 * machines really hold, with a margin for what they may yet write. */
#pragma once

#include "provisioner/desktop_private.h"

/* Memory promised to a machine until it holds it. All zeroes is none. */
typedef struct {
    HdProvisioner *provisioner;
    int64_t bytes;
} HdAdmission;

/* What a new machine is expected to hold by itself. `state` may be NULL. One that boots writes to
 * all of its memory. */
int64_t hd_admission_estimate(const HdTemplateCache *cache, const HdState *state, bool boots);

/* These fail with HD_ERROR_OUT_OF_MEMORY, and the first also with HD_ERROR_DISK_FULL. */
bool hd_admit(HdProvisioner *provisioner, int64_t bytes, HdAdmission *admission, GError **error);
bool hd_admit_to_memory(HdProvisioner *provisioner, int64_t bytes, HdAdmission *admission,
                        GError **error);

/* The same for a desktop's next machine, which its identity's quota must allow too. */
bool hd_admit_machine(HdDesktop *desktop, const HdTemplateCache *cache, const HdState *state,
                      bool boots, HdAdmission *admission, GError **error);

/* The same for a capture by migration, which fills every hole of the machine's base. */
bool hd_admit_migration(HdDesktop *desktop, HdAdmission *admission, GError **error);

void hd_admission_clear(HdAdmission *admission);

/* Fails unless the disk has more room than its reserve. */
bool hd_admit_to_disk(HdProvisioner *provisioner, GError **error);

/* What its machine shares with no other; and that, or what it will soon hold if it is booting. */
int64_t hd_memory_held_by(const HdDesktop *desktop);
int64_t hd_memory_expected_of(const HdDesktop *desktop);

/* The most that hd_admit_to_memory would allow now; it may be negative. */
int64_t hd_memory_room(const HdProvisioner *provisioner);

int64_t hd_memory_held_by_desktops(const HdProvisioner *provisioner);
int64_t hd_memory_held_by_bases(const HdProvisioner *provisioner);
int64_t hd_free_disk_bytes(HdProvisioner *provisioner);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdAdmission, hd_admission_clear)
