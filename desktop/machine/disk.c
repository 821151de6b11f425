#include "desktop/machine/disk.h"

#include "common/file.h"
#include "desktop/machine/pipeline.h"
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

struct HdDiskChange {
    HdMachine *machine;
    json_t *nodes;   /* to open, from the bottom up */
    json_t *views;   /* of the new top; NULL if the disk stays as it is */
    GPtrArray *sent; /* of HdSentCommand, once it is sent */
};

static HD_WAITS json_t *pass_layer(HdMachine *machine, const char *path, const char *name,
                                   const char *backing, GError **error) {
    bool writable = name[0] == 'w';
    hd_autofd int fd = hd_file_open(path, writable ? O_RDWR : O_RDONLY, error);
    g_autofree char *passed = fd < 0 ? NULL : hd_machine_pass_file(machine, fd, error);
    if (!passed) {
        return NULL;
    }
    /* Without drop-cache=off, each load would empty the host's cache of the shared base. */
    return json_pack("{s:s, s:s, s:b, s:s*, s:s?, s:{s:s, s:s, s:s, s:b}}", "driver", "qcow2",
                     "node-name", name, "read-only", !writable, "discard",
                     writable ? "unmap" : NULL, "backing", backing, "file", "driver", "file",
                     "filename", passed, "locking", "off", "drop-cache", false);
}

static void free_sent(void *sent) {
    hd_sent_command_free(sent);
}

static HD_WAITS HdDiskChange *plan(HdMachine *machine, const GPtrArray *paths, bool attaches,
                                   GError **error) {
    g_autoptr(GPtrArray) names = node_names(paths, attaches);
    const char *top = names->pdata[names->len - 1];
    g_autoptr(HdDiskChange) change = g_new(HdDiskChange, 1);
    *change = (HdDiskChange){machine, json_array(),
                             attaches ? hd_command_disk_views(&machine->hardware, top) : NULL,
                             g_ptr_array_new_with_free_func(free_sent)};
    for (guint i = 0; i < paths->len; i++) {
        if (has(machine->disk_nodes, names->pdata[i])) {
            continue;
        }
        json_t *node = pass_layer(machine, paths->pdata[i], names->pdata[i],
                                  i > 0 ? names->pdata[i - 1] : NULL, error);
        if (!node) {
            return NULL;
        }
        json_array_append_new(change->nodes, node);
    }
    return g_steal_pointer(&change);
}

HD_WAITS HdDiskChange *hd_disk_change_new(HdMachine *machine, const GPtrArray *paths,
                                          GError **error) {
    return plan(machine, paths, true, error);
}

/* Each command needs the node of the one before, so none succeeds after one has failed. */
HD_WAITS void hd_disk_change_send(HdDiskChange *change) {
    size_t i;
    json_t *node;
    json_array_foreach (change->nodes, i, node) {
        g_ptr_array_add(change->sent,
                        hd_pipeline_send(change->machine, "blockdev-add", json_incref(node)));
    }
    if (change->views) {
        g_ptr_array_add(change->sent,
                        hd_pipeline_send(change->machine, "blockdev-reopen",
                                         json_pack("{s:O}", "options", change->views)));
    }
}

static char *name_of(const json_t *node) {
    return g_strdup(json_string_value(json_object_get(node, "node-name")));
}

HD_WAITS bool hd_disk_change_await(HdDiskChange *change, GError **error) {
    for (guint i = 0; i < change->sent->len; i++) {
        if (!hd_pipeline_await(change->sent->pdata[i], error)) {
            return false;
        }
    }
    g_ptr_array_set_size(change->sent, 0);
    size_t i;
    const json_t *node;
    json_array_foreach (change->nodes, i, node) {
        g_ptr_array_add(change->machine->disk_nodes, name_of(node));
    }
    return true;
}

void hd_disk_change_free(HdDiskChange *change) {
    change->machine->doubts_disk_nodes |= change->sent->len > 0;
    g_ptr_array_unref(change->sent);
    json_decref(change->nodes);
    json_decref(change->views);
    g_free(change);
}

static HD_WAITS bool open_chain(HdMachine *machine, const GPtrArray *paths, bool attaches,
                                GError **error) {
    g_autoptr(HdDiskChange) change = plan(machine, paths, attaches, error);
    if (change) {
        hd_disk_change_send(change);
    }
    return change && hd_disk_change_await(change, error);
}

HD_WAITS bool hd_disk_preopen(HdMachine *machine, const GPtrArray *paths, GError **error) {
    return open_chain(machine, paths, false, error);
}

HD_WAITS bool hd_disk_attach(HdMachine *machine, const GPtrArray *paths, GError **error) {
    return open_chain(machine, paths, true, error);
}

HD_WAITS bool hd_disk_read_nodes(HdMachine *machine, GError **error) {
    g_autoptr(json_t) nodes = hd_machine_ask(machine, "query-named-block-nodes",
                                             json_pack("{s:b}", "flat", true), -1, error);
    if (!nodes) {
        return false;
    }
    machine->doubts_disk_nodes = false;
    g_ptr_array_set_size(machine->disk_nodes, 0);
    size_t i;
    const json_t *node;
    json_array_foreach (nodes, i, node) {
        if (g_strcmp0(json_string_value(json_object_get(node, "drv")), "qcow2") == 0 &&
            json_is_string(json_object_get(node, "node-name"))) {
            g_ptr_array_insert(machine->disk_nodes, 0, name_of(node));
        }
    }
    return true;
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
    if (machine->doubts_disk_nodes && !hd_disk_read_nodes(machine, NULL)) {
        return;
    }
    g_autoptr(GPtrArray) wanted = node_names(paths, true);
    GPtrArray *open = machine->disk_nodes;
    /* QEMU refuses to close a layer that another stands on, so newest first. */
    for (guint i = open->len; i-- > 0;) {
        if (!has(wanted, open->pdata[i])) {
            /* A layer that stays open must not be used again, as its file may be written again. */
            g_autofree char *name = g_ptr_array_steal_index(open, i);
            machine->doubts_disk_nodes |= !hd_machine_tell(
                machine, "blockdev-del", json_pack("{s:s}", "node-name", name), NULL);
        }
    }
    close_spare_descriptors(machine);
}
