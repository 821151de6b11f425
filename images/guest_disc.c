#include "images/guest_disc.h"

#include "disc_resources.h"

#define ROOT "/hotdesk/disc/"

static void add_folder(GHashTable *files, const char *folder) {
    GResource *disc = hd_disc_get_resource();
    g_autofree char *path = g_strconcat(ROOT, folder, NULL);
    g_auto(GStrv) names = g_resource_enumerate_children(disc, path, 0, NULL);
    for (char **name = names; *name; name++) {
        g_autofree char *file = g_strconcat(path, *name, NULL);
        g_hash_table_insert(files, g_strconcat(folder, *name, NULL),
                            g_resource_lookup_data(disc, file, 0, NULL));
    }
}

GHashTable *hd_guest_disc_files(void) {
    GHashTable *files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    add_folder(files, "linux/");
    add_folder(files, "windows/");
    return files;
}
