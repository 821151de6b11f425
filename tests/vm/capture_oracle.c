/* Holds a line of quick captures against QEMU's own migration and memory dump, on a guest that
 * writes its memory, its disk and its screen, and is flooded with frames. The image is `desktop`,
 * or an import of tests/vm/foreign_disk.py.
 * Usage: capture_oracle IMAGES_DIRECTORY IMAGE SCRATCH_DIRECTORY TRACKING GENERATIONS ACCEL */
#include "common/file.h"
#include "desktop/guest/exec.h"
#include "desktop/host/socket.h"
#include "desktop/machine/memory.h"
#include "images/image.h"
#include "snapshots/capture.h"
#include "snapshots/checksum.h"
#include "snapshots/load.h"
#include "snapshots/wire_format.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define CHURN                                                                                      \
    "while :; do head -c 1M /dev/urandom > /dev/shm/$((n=(n+1)%20)); date >> log; sync; done"

enum {
    SPELL_MS = 300,
    FRAME_BYTES = 1400,
    MAX_SPELLS = 2000,
    KVM_CLOCK_PAGES = 2,
    FEW_PAGES = 10,
    FREED_BYTES = 24 * 1024 * 1024, /* of 56 MiB */
    EXIT_SKIPPED = 77,

    /* Here the dump shows the video card and the firmware in place of main memory. */
    FIRST_LEGACY_PAGE = 0xa0,
    LAST_LEGACY_PAGE = 0xff,
};

typedef struct {
    const char *images, *image, *scratch, *accel;
    int generations;
    HdMachineHost host;
    HdBase *base;
    HdMachine *machine;
    HdVolume *volume;
    int card_fd; /* open for as long as the machine runs: QEMU 7.2 can crash at a hang-up */
    HdId parent;
    HdCaptureReport report; /* of the last capture */
    bool refuses_volume;
    int64_t reserve_bytes;
    int generations_agreed;
    GError *failure;
} Trial;

static bool store_volume(void *data, GError **error) {
    return !((Trial *)data)->refuses_volume || hd_fail(error, HD_ERROR_DISK_FULL, "as planned");
}

static HD_WAITS bool dump_memory(HdMachine *machine, int dump, GError **error) {
    g_autoptr(json_t) passed = hd_machine_ask(machine, "add-fd", NULL, dump, error);
    json_int_t size = (json_int_t)hd_machine_hardware(machine)->memory_mib << 20;
    return passed && hd_machine_tell(
                         machine, "pmemsave",
                         json_pack("{s:i, s:I, s:o}", "val", 0, "size", size, "filename",
                                   json_sprintf("/proc/self/fd/%lld",
                                                json_integer_value(json_object_get(passed, "fd")))),
                         error);
}

/* Holds the state against QEMU's dump of the machine's memory. `allowed` pages may differ. */
static HD_WAITS bool agrees_with_dump(const Trial *trial, const HdState *state, const char *when,
                                      int allowed, GError **error) {
    const HdTemplate *template = trial->base->template;
    hd_autofd int dump = memfd_create("dump", MFD_CLOEXEC);
    bool ok = dump_memory(trial->machine, dump, error);
    for (uint32_t number = 0; ok && number < template->page_count; number++) {
        char content[HD_PAGE_BYTES];
        const HdPage *page = hd_state_find_page(state, number);
        ok =
            hd_fd_read_at(dump, content, sizeof content, (off_t)number * HD_PAGE_BYTES, "the dump",
                          error) &&
            (hd_checksum_page(content) == (page ? page->checksum : template->checksums[number]) ||
             (number >= FIRST_LEGACY_PAGE && number <= LAST_LEGACY_PAGE) || allowed-- > 0 ||
             hd_fail(error, HD_ERROR_DAMAGED, "page %u differs from QEMU's dump %s", number, when));
    }
    return ok;
}

static HD_WAITS bool replace_machine(Trial *trial, const HdState *state, GError **error) {
    const HdTemplate *template = trial->base->template;
    if (trial->machine) {
        hd_machine_end(trial->machine);
        hd_machine_unref(trial->machine);
        hd_volume_free(trial->volume);
        hd_fd_close(&trial->card_fd);
    }
    trial->volume = hd_volume_new(template, trial->scratch, state ? state->layers : NULL);
    trial->machine = hd_load_prepare(&trial->host, trial->base, &template->state->hardware, error);
    if (!trial->machine) {
        return false;
    }
    g_autofree char *directory =
        g_build_filename(trial->scratch, hd_machine_id(trial->machine), NULL);
    trial->card_fd =
        hd_socket_connect(directory, hd_command_socket_name(HD_INHERIT_NETWORK), error);
    return trial->card_fd >= 0 && hd_volume_grow(trial->volume, error) &&
           hd_load(trial->machine, trial->base, state, trial->volume, error);
}

/* What a service does that follows one that was killed. */
static HD_WAITS bool adopt_machine(Trial *trial, GError **error) {
    HdId id = hd_id_from(hd_machine_id(trial->machine));
    HdHardware hardware = *hd_machine_hardware(trial->machine);
    hd_machine_unref(trial->machine);
    trial->machine = hd_machine_adopt(&trial->host, id.text, &hardware, error);
    return trial->machine != NULL;
}

/* Lets the guest work for a spell, while its network card gets broadcasts of noise. */
static HD_WAITS void let_work(Trial *trial) {
    for (int64_t until_us = hd_deadline_after_ms(SPELL_MS); g_get_monotonic_time() < until_us;) {
        guint8 frame[4 + FRAME_BYTES] = {0, 0, FRAME_BYTES >> 8, FRAME_BYTES & 0xff};
        memset(frame + 4, 0xff, 6);
        randombytes_buf(frame + 10, FRAME_BYTES - 6);
        send(trial->card_fd, frame, sizeof frame, MSG_DONTWAIT);
        hd_task_sleep_ms(5);
    }
}

static HD_WAITS HdState *capture(Trial *trial, bool by_migration, bool stay_paused,
                                 GError **error) {
    HdCapture request = {trial->machine, trial->volume, store_volume, trial,      hd_id_new("snp"),
                         trial->parent,  NULL,          by_migration, stay_paused};
    request.reserve_bytes = trial->reserve_bytes;
    g_autoptr(HdState) state = hd_capture(&request, &trial->report, error);
    hd_volume_tidy(trial->volume, trial->machine);
    if (state && trial->report.by_migration != by_migration) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED, "this host cannot capture private pages");
        return NULL;
    }
    trial->parent = state ? state->id : trial->parent;
    return g_steal_pointer(&state);
}

static HD_WAITS bool work_and_capture(Trial *trial, bool by_migration, GError **error) {
    let_work(trial);
    g_autoptr(HdState) state = capture(trial, by_migration, false, error);
    return state != NULL;
}

/* This one fails after the kernel has forgotten the writes. It gets so far once the guest has
 * written its disk, which also shows that the guest works. */
static HD_WAITS bool fail_a_capture(Trial *trial, GError **error) {
    g_autoptr(GError) failure = NULL;
    trial->refuses_volume = true;
    for (int spell = 0; spell < MAX_SPELLS && work_and_capture(trial, false, &failure); spell++) {
    }
    trial->refuses_volume = false;
    return hd_error_is(failure, HD_ERROR_DISK_FULL) ||
           hd_fail(error, HD_ERROR_INTERNAL, "%s", failure ? failure->message : "no disk writes");
}

/* This one fails once QEMU has been told to change the top layer, and must put the old one back. */
static HD_WAITS bool fail_a_capture_late(Trial *trial, GError **error) {
    for (int spell = 0; spell < MAX_SPELLS && !hd_volume_is_written(trial->volume); spell++) {
        let_work(trial);
    }
    g_autoptr(GError) failure = NULL;
    trial->reserve_bytes = G_MAXINT64;
    g_autoptr(HdState) state = capture(trial, false, true, &failure);
    trial->reserve_bytes = 0;
    if (!hd_error_is(failure, HD_ERROR_DISK_FULL)) {
        return hd_fail(error, HD_ERROR_INTERNAL, "%s", failure ? failure->message : "no failure");
    }
    g_autoptr(GPtrArray) paths = hd_volume_paths(trial->volume);
    const char *top = paths->pdata[paths->len - 1];
    struct stat before, after;
    assert_int_equal(stat(top, &before), 0);
    for (int spell = 0; spell < MAX_SPELLS; spell++) {
        let_work(trial);
        assert_int_equal(stat(top, &after), 0);
        if (memcmp(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim) != 0) {
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_DAMAGED, "the guest no longer writes its top layer");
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

/* The sum of a checksum for each page outside main memory. A page may come twice, in any order. */
static uint64_t hash_small_blocks(const HdState *state) {
    g_autoptr(GBytes) part = hd_state_get_part(state, HD_PART_SMALL_BLOCKS, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    const guint8 *at = g_bytes_get_data(part, NULL), *end = at + g_bytes_get_size(part);
    for (; at < end; at += 9 + at[8] + (at[7] & HD_WIRE_PAGE ? HD_PAGE_BYTES : 1)) {
        g_ptr_array_add(records, (void *)at);
    }
    uint64_t sum = 0;
    for (guint i = records->len; i-- > 0;) {
        at = records->pdata[i];
        char *place =
            g_strdup_printf("%.*s %u", at[8], at + 9, at[4] << 12 | at[5] << 4 | at[6] >> 4);
        uint64_t weight = g_str_hash(place) | 1;
        if (g_hash_table_add(seen, place) && at[7] & HD_WIRE_PAGE) {
            sum += weight * hd_checksum_page(at + 9 + at[8]);
        }
    }
    return sum;
}

/* A paused guest writes nothing, so with tracking there is next to nothing to read. */
static HD_WAITS bool capture_again(Trial *trial, GError **error) {
    g_autoptr(HdState) state = capture(trial, false, true, error);
    return state && ((trial->report.pages_read < FEW_PAGES) == !!trial->host.tracking ||
                     hd_fail(error, HD_ERROR_INTERNAL, "it read %lld pages of a paused guest",
                             (long long)trial->report.pages_read));
}

/* Captures of the running guest, each built on the last, with failed ones among them. Every second
 * generation also has a migration and an adoption. Then one of each kind while it stays paused. */
static HD_WAITS bool run_generation(Trial *trial, GError **error) {
    bool is_odd = trial->generations_agreed % 2;
    if (!hd_machine_tell(trial->machine, "cont", NULL, error) ||
        !work_and_capture(trial, false, error) || !fail_a_capture(trial, error) ||
        !fail_a_capture_late(trial, error) || (is_odd && !adopt_machine(trial, error)) ||
        !work_and_capture(trial, false, error) || !work_and_capture(trial, is_odd, error) ||
        !work_and_capture(trial, false, error)) {
        return false;
    }
    let_work(trial);
    g_autoptr(HdState) quick = capture(trial, false, true, error);
    if (!quick || !capture_again(trial, error)) {
        return false;
    }
    trial->parent = hd_id_from(NULL);
    g_autoptr(HdState) oracle = capture(trial, true, true, error);
    trial->parent = quick->id;
    /* At a load, QEMU writes the new generation id into the guest's memory, and KVM its clocks. */
    int rewritten_pages = (quick->hardware.profile == HD_PROFILE_COMPATIBLE) +
                          (quick->hardware.accel == HD_ACCEL_KVM ? KVM_CLOCK_PAGES : 0);
    return oracle && same_pages(quick, oracle, error) &&
           (hash_small_blocks(quick) == hash_small_blocks(oracle) ||
            hd_fail(error, HD_ERROR_DAMAGED, "the devices' memory differs")) &&
           agrees_with_dump(trial, quick, "at the capture", 0, error) &&
           replace_machine(trial, quick, error) &&
           agrees_with_dump(trial, quick, "after a load", rewritten_pages, error);
}

static HD_WAITS bool start_script(HdMachine *machine, const char *script, GError **error) {
    g_auto(HdExecResult) started = {0};
    return hd_guest_exec(machine, &(HdExec){HD_STRINGS("sh", "-c", script), true}, &started, error);
}

/* A program that has the processor to itself keeps its pages in the TLB, where an emulator can
 * overlook writes. This one ends during the migration, so that nothing writes them again. */
static HD_WAITS bool migrate_a_lone_writer(Trial *trial, GError **error) {
    if (!replace_machine(trial, NULL, error) ||
        !hd_machine_tell(trial->machine, "cont", NULL, error) ||
        !start_script(trial->machine, "timeout 0.4 dd if=/dev/zero of=/dev/null bs=8k", error)) {
        return false;
    }
    g_autoptr(HdState) state = capture(trial, true, true, error);
    trial->parent = hd_id_from(NULL);
    return state && agrees_with_dump(trial, state, "after a migration", 0, error);
}

/* The pages that go back to the host were loaded from the parent, and then look unwritten. */
static HD_WAITS bool free_loaded_memory(Trial *trial, GError **error) {
    g_auto(HdExecResult) filled = {0};
    const char *fill =
        "seq 100000 > /tmp/seed; for i in $(seq 100); do cat /tmp/seed; done > /dev/shm/full";
    if (!replace_machine(trial, NULL, error) ||
        !hd_machine_tell(trial->machine, "cont", NULL, error) ||
        !hd_guest_exec(trial->machine,
                       &(HdExec){HD_STRINGS("sh", "-c", fill), .timeout_ms = 600000}, &filled,
                       error)) {
        return false;
    }
    g_autoptr(HdState) full = capture(trial, false, true, error);
    if (!full || !replace_machine(trial, full, error) ||
        !hd_machine_tell(trial->machine, "cont", NULL, error) ||
        !start_script(trial->machine, "rm /dev/shm/full", error)) {
        return false;
    }
    int64_t most_bytes = 0, bytes = 0;
    for (int spell = 0; most_bytes - bytes < FREED_BYTES; spell++) {
        if (spell == MAX_SPELLS) {
            return hd_fail(error, HD_ERROR_TIMEOUT, "the host did not get the memory back");
        }
        hd_task_sleep_ms(SPELL_MS);
        bytes = hd_memory_private_bytes(hd_machine_pid(trial->machine));
        most_bytes = MAX(most_bytes, bytes);
    }
    g_autoptr(HdState) freed = capture(trial, false, true, error);
    trial->parent = hd_id_from(NULL);
    return freed && agrees_with_dump(trial, freed, "after memory was freed", 0, error);
}

static HD_WAITS bool start_churn(HdMachine *machine, GError **error) {
    if (hd_machine_hardware(machine)->profile == HD_PROFILE_VIRTIO) {
        return start_script(machine, CHURN, error);
    }
    bool ok = true;
    for (const char *const *key = HD_STRINGS("shift-1", "c", "h", "u", "r", "n", "ret"); ok && *key;
         key++) {
        hd_task_sleep_ms(SPELL_MS);
        ok = hd_machine_tell(machine, "human-monitor-command",
                             json_pack("{s:s++}", "command-line", "sendkey ", *key, " 20"), error);
    }
    return ok;
}

static HD_WAITS void run_trial(void *data) {
    Trial *trial = data;
    GError **error = &trial->failure;
    HdAccel accel = HD_ACCEL_TCG;
    assert_true(hd_accel_choose(trial->accel, &accel, NULL));
    g_autoptr(HdImage) image = hd_image_open(trial->images, trial->image, NULL, error);
    g_autofree char *directory = image ? hd_image_template_directory(image, accel, error) : NULL;
    g_autoptr(HdTemplate) template =
        directory ? hd_template_open(image->disk_path, directory, error) : NULL;
    g_autoptr(HdBase) base = template ? hd_base_new(template, (HdSaved){0}, error) : NULL;
    trial->base = base;
    bool ok = base != NULL;
    bool runs_commands = ok && template->state->hardware.profile == HD_PROFILE_VIRTIO;
    ok = ok && (!runs_commands || free_loaded_memory(trial, error));
    for (int i = 0; ok && runs_commands && i < trial->generations / 2; i++) {
        ok = migrate_a_lone_writer(trial, error);
    }
    ok = ok && replace_machine(trial, NULL, error) &&
         hd_machine_tell(trial->machine, "cont", NULL, error) && start_churn(trial->machine, error);
    while (ok && trial->generations_agreed < trial->generations && run_generation(trial, error)) {
        trial->generations_agreed++;
    }
    if (trial->machine) {
        hd_machine_end(trial->machine);
    }
    g_clear_pointer(&trial->machine, hd_machine_unref);
    g_clear_pointer(&trial->volume, hd_volume_free);
}

static void private_pages_agree_with_migration_and_with_all_of_memory(void **state) {
    Trial *trial = *state;
    hd_task_run(run_trial, trial);
    assert_no_error(trial->failure);
    assert_int_equal(trial->generations_agreed, trial->generations);
}

int main(int count, char **arguments) {
    if (count != 7 || sodium_init() < 0) {
        return 2;
    }
    json_set_alloc_funcs(g_malloc, g_free);
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(HdLauncher) launcher = hd_launcher_new_qemu();
    Trial trial = {arguments[1], arguments[2],       arguments[3],
                   arguments[6], atoi(arguments[5]), .host = {launcher, arguments[3]}};
    g_autoptr(GError) lack = NULL;
    if (!hd_tracking_choose(arguments[4], &trial.host.tracking, &lack)) {
        g_printerr("%s", lack->message);
        return hd_error_is(lack, HD_ERROR_UNSUPPORTED) ? EXIT_SKIPPED : 2;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(private_pages_agree_with_migration_and_with_all_of_memory,
                                  &trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
