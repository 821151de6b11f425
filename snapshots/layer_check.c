#include "snapshots/layer_check.h"

#include "common/file.h"
#include "snapshots/checksum.h"
#include "snapshots/files.h"

#include <sys/stat.h>

enum {
    REMEMBERED_MAX = 100000,
    MODE_SEALED = 0444,
    /* A qcow2 header's last byte of incompatible features, and its bit for a separate data file. */
    QCOW2_FEATURES_BYTE = 79,
    QCOW2_EXTERNAL_DATA = 1 << 2,
};

bool hd_layer_check_alone(int fd, const char *what, GError **error) {
    guint8 features = 0;
    return hd_fd_read_at(fd, &features, 1, QCOW2_FEATURES_BYTE, what, error) &&
           (!(features & QCOW2_EXTERNAL_DATA) ||
            hd_fail(error, HD_ERROR_DAMAGED, "%s is damaged: it names another file", what));
}

struct HdLayerChecker {
    GMutex mutex;
    GHashTable *checksums; /* by a file's identity and time of change */
};

HdLayerChecker *hd_layer_checker_new(void) {
    HdLayerChecker *checker = g_new0(HdLayerChecker, 1);
    g_mutex_init(&checker->mutex);
    checker->checksums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return checker;
}

void hd_layer_checker_free(HdLayerChecker *checker) {
    g_hash_table_unref(checker->checksums);
    g_mutex_clear(&checker->mutex);
    g_free(checker);
}

static uint64_t recall(HdLayerChecker *checker, const char *key) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&checker->mutex);
    const uint64_t *checksum = g_hash_table_lookup(checker->checksums, key);
    return checksum ? *checksum : 0;
}

static void remember(HdLayerChecker *checker, const char *key, uint64_t checksum) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&checker->mutex);
    if (g_hash_table_size(checker->checksums) >= REMEMBERED_MAX) {
        g_hash_table_remove_all(checker->checksums);
    }
    g_hash_table_insert(checker->checksums, g_strdup(key), g_memdup2(&checksum, sizeof checksum));
}

static bool measure(HdLayerChecker *checker, const char *directory, const char *id,
                    uint64_t *checksum, GError **error) {
    hd_autofd int fd = hd_files_open(directory, id, error);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) < 0 && !hd_fail_errno(error, "cannot examine %s", id))) {
        return false;
    }
    g_autofree char *key =
        g_strdup_printf("%s %jd %jd %jd.%ld", id, (intmax_t)status.st_ino, (intmax_t)status.st_size,
                        (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if ((*checksum = recall(checker, key))) {
        return true;
    }
    if (!hd_layer_check_alone(fd, "the saved disk", error) ||
        !hd_checksum_file(fd, "the saved disk", checksum, error)) {
        return false;
    }
    fchmod(fd, MODE_SEALED);
    remember(checker, key, *checksum);
    return true;
}

bool hd_layers_seal(HdLayerChecker *checker, const char *directory, GArray *layers,
                    GError **error) {
    for (guint i = 0; i < layers->len; i++) {
        HdLayer *layer = &g_array_index(layers, HdLayer, i);
        if (!layer->checksum &&
            !measure(checker, directory, layer->id.text, &layer->checksum, error)) {
            return false;
        }
    }
    return true;
}

bool hd_layers_check(HdLayerChecker *checker, const char *directory, const GArray *layers,
                     GError **error) {
    for (guint i = 0; i < layers->len; i++) {
        const HdLayer *layer = &g_array_index(layers, HdLayer, i);
        uint64_t checksum = 0;
        if (!measure(checker, directory, layer->id.text, &checksum, error)) {
            return false;
        }
        if (checksum != layer->checksum) {
            return hd_fail(error, HD_ERROR_DAMAGED,
                           "the saved disk is damaged: %s has a wrong checksum", layer->id.text);
        }
    }
    return true;
}
