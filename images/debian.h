/* The Debian that images are made of: its release, and the archive that it comes from. */
#pragma once

#include "common/error.h"

#define HD_DEBIAN_KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"
#define HD_DEBIAN_MIRROR "http://deb.debian.org/debian"

typedef struct {
    const char *main;     /* NULL for Debian's public mirror */
    const char *security; /* NULL for `main` with "-security" appended */
} HdMirrors;

/* The code name for a recipe that names no release: the host's if that runs Debian. */
char *hd_debian_default_release(void);

/* The text of a sources.list for that release. Fails if a mirror is not a plain HTTP URL. */
char *hd_debian_sources(const HdMirrors *mirrors, const char *release, GError **error);
