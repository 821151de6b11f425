/* The disc from which an imported system installs our guest programs. */
#pragma once

#include <glib.h>

/* A new table from each file's path on the disc to its GBytes. It owns both. */
GHashTable *hd_guest_disc_files(void);
