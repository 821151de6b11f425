#include "desktop/machine/disk.h"

#include "common/file.h"
#include "desktop/machine/private.h"

#include <fcntl.h>

/* A node's name follows from the layer, all below it, and whether it is writable. So equal names
 * are equal nodes, also to a service that has just adopted the machine. */
static GPtrArray *node_names(const GPtrArray *paths, bool top_writable) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    const char *below = "";
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *file = g_path_get_basename(paths->pdata[i]);
        g_autofree char *key = g_strconcat(below, "/", file, NULL);
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
        bool writable = top_writable && i == paths->len - 1;
        g_ptr_array_add(names, g_strdup_printf("%c%.20s", writable ? 'w' : 'r', hash));
        below = names->pdata[i];
    }
    return names;
}

static bool has(const GPtrArray *names, const char *name) {
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

static HD_WAITS bool open_layer(HdMachine *machine, const char *path, const char *name,
                                const char *backing, GError **error) {
    bool writable = name[0] == 'w';
    hd_autofd int fd = hd_file_open(path, writable ? O_RDWR : O_RDONLY, error);
    g_autofree char *passed = fd < 0 ? NULL : hd_machine_pass_file(machine, fd, error);
    if (!passed) {
        return false;
    }
    /* Without drop-cache=off, each load would empty the host's cache of the shared base. */
    json_t *node =
        json_pack("{s:s, s:s, s:b, s:s?, s:{s:s, s:s, s:s, s:b}}", "driver", "qcow2", "node-name",
                  name, "read-only", !writable, "backing", backing, "file", "driver", "file",
                  "filename", passed, "locking", "off", "drop-cache", false);
    if (writable) {
        json_object_set_new(node, "discard", json_string("unmap"));
    }
    if (!hd_machine_tell(machine, "blockdev-add", node, error)) {
        return false;
    }
    g_ptr_array_add(machine->disk_nodes, g_strdup(name));
    return true;
}

static HD_WAITS bool open_chain(HdMachine *machine, const GPtrArray *paths, const GPtrArray *names,
                                GError **error) {
    for (guint i = 0; i < paths->len; i++) {
        const char *backing = i > 0 ? names->pdata[i - 1] : NULL;
        if (!has(machine->disk_nodes, names->pdata[i]) &&
            !open_layer(machine, paths->pdata[i], names->pdata[i], backing, error)) {
            return false;
        }
    }
    return true;
}

HD_WAITS bool hd_disk_preopen(HdMachine *machine, const GPtrArray *paths, GError **error) {
    g_autoptr(GPtrArray) names = node_names(paths, false);
    return open_chain(machine, paths, names, error);
}

HD_WAITS bool hd_disk_attach(HdMachine *machine, const GPtrArray *paths, GError **error) {
    g_autoptr(GPtrArray) names = node_names(paths, true);
    const char *top = names->pdata[names->len - 1];
    return open_chain(machine, paths, names, error) &&
           hd_machine_tell(
               machine, "blockdev-reopen",
               json_pack("{s:o}", "options", hd_command_disk_views(&machine->hardware, top)),
               error);
}

static HD_WAITS void close_spare_descriptors(HdMachine *machine) {
    g_autoptr(json_t) sets = hd_machine_ask(machine, "query-fdsets", NULL, -1, NULL);
    size_t i;
    const json_t *set;
    json_array_foreach (sets, i, set) {
        if (json_array_size(json_object_get(set, "fds")) > 0) {
            hd_machine_tell(machine, "remove-fd",
                            json_pack("{s:O?}", "fdset-id", json_object_get(set, "fdset-id")),
                            NULL);
        }
    }
}

HD_WAITS void hd_disk_tidy(HdMachine *machine, const GPtrArray *paths) {
    g_autoptr(GPtrArray) wanted = node_names(paths, true);
    GPtrArray *open = machine->disk_nodes;
    /* QEMU refuses to close a layer that another stands on, so newest first. */
    for (guint i = open->len; i-- > 0;) {
        if (!has(wanted, open->pdata[i]) &&
            hd_machine_tell(machine, "blockdev-del",
                            json_pack("{s:s}", "node-name", open->pdata[i]), NULL)) {
            g_ptr_array_remove_index(open, i);
        }
    }
    close_spare_descriptors(machine);
}
