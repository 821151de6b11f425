#include "images/homes.h"

#include "common/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIRECTORY ".homes"

enum {
    NAME_DIGITS = 16,
    MAX_QUOTED_HOMES = 10,
};

void hd_image_homes_add(const char *images_dir, const char *home) {
    char resolved[PATH_MAX];
    const char *path = realpath(home, resolved) ? resolved : home;
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    name[NAME_DIGITS] = '\0';
    g_autofree char *directory = g_build_filename(images_dir, DIRECTORY, NULL);
    g_autofree char *file = g_build_filename(directory, name, NULL);
    g_autoptr(GError) failure = NULL;
    if (!g_file_test(file, G_FILE_TEST_EXISTS) &&
        !(hd_directory_make(directory, &failure) &&
          hd_file_replace(file, path, strlen(path), 0644, &failure))) {
        g_warning("another home's `image prune` will not know that this one uses %s: %s",
                  images_dir, failure->message);
    }
}

/* NULL if the home is gone. What cannot be looked at may still be there. */
static char *find_home(const char *file) {
    g_autoptr(GBytes) content = hd_file_read(file, PATH_MAX, NULL);
    if (!content) {
        return g_strdup("(unreadable)");
    }
    const char *home = g_bytes_get_data(content, NULL);
    return access(home, F_OK) == 0 || errno != ENOENT ? g_strdup(home) : NULL;
}

bool hd_image_homes_check_alone(const char *images_dir, GError **error) {
    g_autofree char *directory = g_build_filename(images_dir, DIRECTORY, NULL);
    if (access(directory, R_OK) < 0 && errno != ENOENT) {
        return hd_fail_errno(error, "cannot tell which homes use the images: %s", directory);
    }
    g_auto(GStrv) names = hd_directory_list(directory);
    g_autoptr(GString) quote = g_string_new(NULL);
    unsigned count = 0;
    for (char **name = names; *name; name++) {
        g_autofree char *file = g_build_filename(directory, *name, NULL);
        /* A longer name is that of a file that was never finished. */
        if (strlen(*name) != NAME_DIGITS) {
            continue;
        }
        g_autofree char *home = find_home(file);
        if (!home) {
            unlink(file);
        } else if (++count <= MAX_QUOTED_HOMES) {
            g_string_append_printf(quote, "\n%s: %s", *name, home);
        }
    }
    return count <= 1 ||
           hd_fail(
               error, HD_ERROR_CONFLICT,
               "%u homes share these images, and this one cannot tell which versions the others "
               "need. If one no longer uses them, delete its file in %s:%s",
               count, directory, quote->str);
}
