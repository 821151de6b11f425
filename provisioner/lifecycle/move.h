/* A desktop's way out of one home and into another. The caller moves its rows and files. */
#pragma once

#include "provisioner/provisioner.h"

/* Suspends it if it has a machine, and unlists it; its record and files stay. Input must not be
 * under way on it. */
HD_WAITS bool hd_desktop_depart(HdDesktop *desktop, GError **error);

/* Removes the files of one that another home now has, and ends its machine. If it had not departed,
 * its disk has work that the other home lacks, so the disk is quarantined under a new id. */
HD_WAITS bool hd_desktop_abandon(HdProvisioner *provisioner, const char *id, GError **error);

/* Lists one whose record and files are here, unless it is listed, and resumes it if only its
 * move had suspended it. A failure to resume becomes its cause, and the next request tries again.
 */
HD_WAITS bool hd_desktop_arrive(HdProvisioner *provisioner, const char *id, GError **error);

/* For an unlisted one whose files were lost with `worker`: gives it the snapshot's files, and makes
 * its record say that it is suspended there, and what was lost. */
HD_WAITS bool hd_desktop_fall_back(HdProvisioner *provisioner, const char *id,
                                   const HdSnapshot *snapshot, const char *worker, GError **error);

/* Removes the files of a snapshot that is no longer this home's, or quarantines them. */
bool hd_snapshot_abandon(HdProvisioner *provisioner, const char *id, bool keeps_files,
                         GError **error);
