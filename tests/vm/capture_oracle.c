/* Holds the quick capture against QEMU's own migration and memory dump, on a guest that writes.
 * Usage: capture_oracle IMAGES_DIRECTORY SCRATCH_DIRECTORY GENERATIONS */
#include "common/file.h"
#include "desktop/guest/qga.h"
#include "images/image.h"
#include "snapshots/capture.h"
#include "snapshots/checksum.h"
#include "snapshots/load.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sodium.h>
#include <sys/mman.h>

#define WRITE_LOAD "while :; do head -c 2M /dev/urandom > /dev/shm/noise; date >> log; sync; done"

typedef struct {
    char **arguments;
    HdMachineHost host;
    HdBase *base;
    HdMachine *machine;
    HdVolume *volume;
    int generations_agreed;
    GError *failure;
} Trial;

static bool store_nothing(void *data, GError **error) {
    return true;
}

static HD_WAITS bool hash_memory(HdMachine *machine, uint64_t *hash, GError **error) {
    hd_autofd int dump = memfd_create("dump", MFD_CLOEXEC);
    g_autoptr(json_t) passed = hd_machine_ask(machine, "add-fd", NULL, dump, error);
    json_int_t size = (json_int_t)hd_machine_hardware(machine)->memory_mib << 20;
    return passed &&
           hd_machine_tell(
               machine, "pmemsave",
               json_pack("{s:i, s:I, s:o}", "val", 0, "size", size, "filename",
                         json_sprintf("/proc/self/fd/%lld",
                                      json_integer_value(json_object_get(passed, "fd")))),
               error) &&
           (lseek(dump, 0, SEEK_END) == size ||
            hd_fail(error, HD_ERROR_INTERNAL, "a short dump")) &&
           lseek(dump, 0, SEEK_SET) == 0 && hd_checksum_file(dump, "the dump", hash, error);
}

static HD_WAITS bool replace_machine(Trial *trial, const HdState *state, GError **error) {
    const HdTemplate *template = trial->base->template;
    if (trial->machine) {
        hd_machine_end(trial->machine);
        hd_machine_unref(trial->machine);
        hd_volume_free(trial->volume);
    }
    trial->volume = hd_volume_new(template, trial->arguments[2], state ? state->layers : NULL);
    trial->machine = hd_load_prepare(&trial->host, trial->base, &template->state->hardware, error);
    return trial->machine && hd_volume_grow(trial->volume, error) &&
           hd_load(trial->machine, trial->base, state, trial->volume, error);
}

static HD_WAITS HdState *capture(Trial *trial, HdId parent, bool by_migration, bool stay_paused,
                                 GError **error) {
    HdCapture request = {trial->machine, trial->volume, store_nothing, NULL,       hd_id_new("snp"),
                         parent,         NULL,          by_migration,  stay_paused};
    HdCaptureReport report;
    g_autoptr(HdState) state = hd_capture(&request, &report, error);
    if (state && report.by_migration != by_migration) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED, "this host cannot capture private pages");
        return NULL;
    }
    return g_steal_pointer(&state);
}

static bool same_pages(const HdState *one, const HdState *other, GError **error) {
    bool same = one->pages->len == other->pages->len && one->pages->len > 0;
    for (guint i = 0; same && i < one->pages->len; i++) {
        const HdPage *left = &g_array_index(one->pages, HdPage, i),
                     *right = &g_array_index(other->pages, HdPage, i);
        same = left->number == right->number && left->checksum == right->checksum;
    }
    return same || hd_fail(error, HD_ERROR_DAMAGED, "the two captures hold other pages");
}

/* One capture of the running guest, then one of each kind while it stays paused. */
static HD_WAITS bool run_generation(Trial *trial, HdId *parent, GError **error) {
    if (!hd_machine_tell(trial->machine, "cont", NULL, error)) {
        return false;
    }
    hd_task_sleep_ms(700);
    g_autoptr(HdState) between =
        capture(trial, *parent, trial->generations_agreed % 2, false, error);
    hd_task_sleep_ms(700);
    g_autoptr(HdState) quick = between ? capture(trial, between->id, false, true, error) : NULL;
    g_autoptr(HdState) oracle = quick ? capture(trial, hd_id_from(NULL), true, true, error) : NULL;
    uint64_t original = 0, loaded = 1;
    if (!oracle || !same_pages(quick, oracle, error) ||
        !hash_memory(trial->machine, &original, error) || !replace_machine(trial, quick, error) ||
        !hash_memory(trial->machine, &loaded, error)) {
        return false;
    }
    *parent = quick->id;
    return original == loaded || hd_fail(error, HD_ERROR_DAMAGED, "the loaded memory differs");
}

static HD_WAITS void run_trial(void *data) {
    Trial *trial = data;
    GError **error = &trial->failure;
    HdAccel accel = HD_ACCEL_TCG;
    hd_accel_choose("auto", &accel, NULL);
    g_autoptr(HdImage) image = hd_image_open(trial->arguments[1], "desktop", NULL, error);
    g_autofree char *directory = image ? hd_image_template_directory(image, accel, error) : NULL;
    g_autoptr(HdTemplate) template =
        directory ? hd_template_open(image->disk_path, directory, error) : NULL;
    g_autoptr(HdBase) base = template ? hd_base_new(template, (HdSaved){0}, error) : NULL;
    trial->base = base;
    g_auto(HdExecResult) started = {0};
    HdId parent = hd_id_from(NULL);
    bool ok = base && replace_machine(trial, NULL, error) &&
              hd_machine_tell(trial->machine, "cont", NULL, error) &&
              hd_qga_exec(trial->machine, &(HdExec){HD_STRINGS("sh", "-c", WRITE_LOAD), true},
                          &started, error);
    while (ok && trial->generations_agreed < atoi(trial->arguments[3]) &&
           run_generation(trial, &parent, error)) {
        trial->generations_agreed++;
    }
    if (trial->machine) {
        hd_machine_end(trial->machine);
    }
    g_clear_pointer(&trial->machine, hd_machine_unref);
    g_clear_pointer(&trial->volume, hd_volume_free);
}

static void private_pages_agree_with_migration_and_with_all_of_memory(void **state) {
    char **arguments = *state;
    g_autoptr(HdLauncher) launcher = hd_launcher_new_qemu();
    Trial trial = {arguments, {launcher, arguments[2]}};
    hd_task_run(run_trial, &trial);
    assert_no_error(trial.failure);
    assert_int_equal(trial.generations_agreed, atoi(arguments[3]));
}

int main(int count, char **arguments) {
    if (count != 4 || sodium_init() < 0) {
        return 2;
    }
    json_set_alloc_funcs(g_malloc, g_free);
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(private_pages_agree_with_migration_and_with_all_of_memory,
                                  arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
