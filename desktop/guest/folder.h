/* The entries of a folder in the guest, with the rights of the desktop's user. Paths are as in
 * files.h. */
#pragma once

#include "desktop/machine/machine.h"

typedef enum {
    HD_ENTRY_OTHER,
    HD_ENTRY_FILE,
    HD_ENTRY_DIRECTORY,
    HD_ENTRY_SYMLINK,
    HD_ENTRY_HARD_LINK, /* only to be placed */
} HdEntryType;

const char *hd_entry_type_name(HdEntryType type);

typedef struct {
    char *name;
    HdEntryType type;
    int64_t bytes;
    int64_t modified_ms;
    int mode;
    char *target;       /* of a link, else NULL */
    bool is_unreadable; /* by the user, or since its name or target is not UTF-8 */
} HdFolderEntry;

/* Up to `count` (at most 1,000) HdFolderEntry, whose names follow `after` in the order of their
 * bytes. The array owns their strings. Whatever the guest says, each name is one part of a path,
 * and none repeats. */
HD_WAITS GArray *hd_guest_folder_list(HdMachine *machine, const char *path, const char *after,
                                      int count, bool *has_more, GError **error);

/* Fills the whole buffer with a file's next bytes. */
typedef bool (*HdContentReader)(void *buffer, size_t size, void *data, GError **error);

/* Puts the entry beneath the folder at `path`, whole or not at all, and makes the folders on its
 * way. Its name may have several parts, or none for the folder itself. No link below `path` is
 * followed.
 */
HD_WAITS bool hd_guest_folder_place(HdMachine *machine, const char *path,
                                    const HdFolderEntry *entry, HdContentReader read_content,
                                    void *data, GError **error);
