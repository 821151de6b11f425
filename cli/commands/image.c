/* Images. Building and importing work on the images directory, and need no service. */
#include "cli/commands/image.h"

#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/fleet_options.h"
#include "cli/output.h"
#include "common/home.h"
#include "common/task.h"
#include "snapshots/template_start.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const HdCall *call;
    HdAccel accel;
    const HdImport *import; /* NULL for a recipe */
    int64_t started_us;
    HdImage *image;
    GError **error;
} Build;

static json_t *list_directory(const HdCall *call) {
    g_autoptr(GPtrArray) images = hd_image_list(hd_call_images(call));
    json_t *list = json_pack("{s:[], s:n}", "items", "next");
    for (guint i = 0; i < images->len; i++) {
        json_array_append_new(json_object_get(list, "items"), hd_image_to_json(images->pdata[i]));
    }
    return list;
}

/* Only a service knows the committed images. One that was asked for must answer; the home's own
 * may be down. */
static bool list_images(HdCall *call, GError **error) {
    g_autofree char *url_file = hd_home_path(hd_call_home(call), HD_HOME_URL);
    bool is_local = hd_call_has(call, "images");
    bool is_named = !is_local && hd_call_option_or_variable(call, "url", "HOTDESK_URL");
    g_autoptr(json_t) list = NULL;
    if (is_named || (!is_local && g_file_test(url_file, G_FILE_TEST_EXISTS))) {
        g_autoptr(HdCaller) caller = hd_caller_new(call, is_named ? error : NULL);
        list = caller ? hd_caller_list(caller, "/v1/images", NULL, is_named ? error : NULL) : NULL;
    }
    if (!list && is_named) {
        return false;
    }
    list = list ? list : list_directory(call);
    hd_output_reply(call, list,
                    HD_STRINGS("name", "version", "kind", "identity", "grants", "accels", "screen",
                               "memory_mib", "created_at"));
    return true;
}

static void show_progress(const char *line, void *data) {
    const Build *build = data;
    int seconds = (int)((g_get_monotonic_time() - build->started_us) / G_USEC_PER_SEC);
    g_autofree char *clean = hd_output_clean(line);
    fprintf(stderr, "[%d:%02d] %s\n", seconds / 60, seconds % 60, clean);
}

/* A build is made to be killed, so this only says so. */
static void on_interrupt(int number) {
    static const char message[] = "\nInterrupted. The images that were there are unchanged.\n";
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    signal(number, SIG_DFL);
    raise(number);
}

/* One that was there already may have been made on another host. */
static HD_WAITS bool check_template(const HdImage *image, HdAccel accel, GError **error) {
    g_autofree char *directory = hd_image_template_directory(image, accel, error);
    g_autoptr(HdTemplate) template =
        directory ? hd_template_open(image->disk_path, directory, error) : NULL;
    return template &&
           (!hd_template_was_booted(template) || hd_template_check_cpu(template, error));
}

static HD_WAITS void run_build(void *data) {
    Build *build = data;
    const char *images = hd_call_images(build->call);
    HdMirrors mirrors = {
        hd_call_setting(build->call, "mirror", "HOTDESK_MIRROR"),
        hd_call_setting(build->call, "security-mirror", "HOTDESK_SECURITY_MIRROR")};
    build->image = build->import
                       ? hd_image_import(images, build->import, show_progress, build, build->error)
                       : hd_image_build(images, hd_call_argument(build->call, 0), build->accel,
                                        &mirrors, show_progress, build, build->error);
    if (build->image && build->accel == HD_ACCEL_KVM &&
        !check_template(build->image, build->accel, build->error)) {
        g_clear_pointer(&build->image, hd_image_free);
    }
}

static HdImage *make_image(HdCall *call, const HdImport *import, HdAccel accel, GError **error) {
    Build build = {call, accel, import, g_get_monotonic_time(), .error = error};
    signal(SIGINT, on_interrupt);
    hd_task_run(run_build, &build);
    signal(SIGINT, SIG_DFL);
    return build.image;
}

static bool choose_accel(const HdCall *call, HdAccel *accel, GError **error) {
    return hd_accel_choose(hd_call_option(call, "accel", "auto"), accel, error);
}

static void report(HdCall *call, const HdImage *image, HdAccel accel) {
    if (hd_call_has(call, "json")) {
        g_autoptr(json_t) description = hd_image_to_json(image);
        hd_output_reply(call, description, NULL);
        return;
    }
    printf("The image %s is ready: version %s, for %s.\n", image->name, image->version,
           hd_accel_name(accel));
    if (image->profile == HD_PROFILE_COMPATIBLE) {
        g_autofree char *template = hd_image_template_directory(image, accel, NULL);
        printf("Check that it had booted: its desktops start as in %s/" HD_IMPORT_PICTURE_FILE "\n",
               template);
    }
}

static bool build_image(HdCall *call, GError **error) {
    HdAccel accel;
    g_autoptr(HdImage) image =
        choose_accel(call, &accel, error) ? make_image(call, NULL, accel, error) : NULL;
    if (image) {
        report(call, image, accel);
    }
    return image != NULL;
}

HdImage *hd_command_import(HdCall *call, HdImport *import, GError **error) {
    int64_t memory_mib = 2048, cpus = 2;
    if (!hd_call_int(call, "memory-mib", 64, 65536, &memory_mib, error) ||
        !hd_call_int(call, "cpus", 1, 64, &cpus, error) ||
        !choose_accel(call, &import->accel, error)) {
        return NULL;
    }
    g_autoptr(GTimeZone) host_zone = g_time_zone_new_local();
    HdImport whole = *import;
    whole.firmware = hd_call_option(call, "firmware", "auto");
    whole.variables_path = hd_call_option(call, "variables", NULL);
    whole.keyboard = hd_call_option(call, "keyboard", "us");
    whole.time_zone = hd_call_option(call, "time-zone",
                                     import->time_zone ? import->time_zone
                                                       : g_time_zone_get_identifier(host_zone));
    whole.cpu_model = hd_call_option(call, "cpu-model", NULL);
    whole.memory_mib = (int)memory_mib;
    whole.cpus = (int)cpus;
    whole.has_secure_boot = hd_call_has(call, "secure-boot");
    whole.has_tpm = hd_call_has(call, "tpm");
    return make_image(call, &whole, whole.accel, error);
}

static bool import_image(HdCall *call, GError **error) {
    int64_t quiet_s = 20;
    if (!hd_call_seconds(call, "quiet-for", &quiet_s, error)) {
        return false;
    }
    if (quiet_s < 1 || quiet_s > 3600) {
        return hd_call_misuse(call, error, "--quiet-for takes a time from 1s to 1h");
    }
    HdImport import = {hd_call_argument(call, 0), hd_call_argument(call, 1), quiet_s * 1000};
    g_autoptr(HdImage) image = hd_command_import(call, &import, error);
    if (image) {
        report(call, image, import.accel);
    }
    return image != NULL;
}

const HdCommand hd_commands_image[] = {
    {
        .name = "image build",
        .summary = "Build an image and its template from a recipe",
        .arguments = "RECIPE",
        .details = "RECIPE is a YAML file, or \"desktop\" for the one that comes with Hotdesk.\n"
                   "Nothing is built if its inputs are unchanged. It is safe to interrupt.",
        .options = HD_OPTIONS({"accel", "ACCEL", "auto (the default), kvm or tcg"}),
        .uses = HD_USES_IMAGES | HD_USES_MIRRORS | HD_USES_JSON,
        .examples =
            HD_STRINGS("hotdesk image build desktop", "hotdesk image build erp.yaml --accel tcg"),
        .run = build_image,
    },
    {
        .name = "image import",
        .summary = "Make an image of a disk that was installed elsewhere",
        .arguments = "NAME FILE",
        .details =
            "FILE is an OVA, or a qcow2, raw, VMDK, VHDX, VHD or VDI disk that names no other\n"
            "file. It is only read. The guest needs no drivers and nothing of Hotdesk's. It is\n"
            "booted once, with a closed network, and saved when it has come to rest. It is safe\n"
            "to interrupt.",
        .options = HD_OPTIONS(
            HD_HARDWARE_OPTIONS,
            {"keyboard", "LAYOUT", "The layout that the guest is set to; us by default"},
            {"quiet-for", "SECONDS", "The rest after which it counts as booted; 20 by default"},
            {"accel", "ACCEL", "auto (the default), kvm or tcg"}),
        .uses = HD_USES_IMAGES | HD_USES_JSON,
        .examples =
            HD_STRINGS("hotdesk image import sapgui win10.vhdx --memory-mib 4096 --keyboard de",
                       "hotdesk image import old-linux disk.vmdk --time-zone UTC"),
        .run = import_image,
    },
    {
        .name = "image push",
        .summary = "Give an image's current version to all workers of a fleet",
        .arguments = "NAME",
        .details = "New desktops get that version, which each worker fetches when it first needs\n"
                   "it. It is safe to interrupt, and a second try skips the files that were sent.",
        .options = HD_OPTIONS(HD_FLEET_OPTIONS),
        .uses = HD_USES_IMAGES | HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk image push desktop --fleet-key fleet.key"),
        .run = hd_command_push,
    },
    {
        .name = "image list",
        .summary = "List images",
        .details = "With no service running, or with --images, committed images are left out.",
        .uses = HD_USES_IMAGES | HD_USES_SERVICE,
        .examples = HD_STRINGS("hotdesk image list"),
        .run = list_images,
    },
    {
        .name = "image commit",
        .summary = "Make an image of a desktop as it runs, signed in",
        .arguments = "DESKTOP NAME",
        .details = "It belongs to the desktop's identity, and holds all that is in the desktop's\n"
                   "memory, passwords included. Committing to the same NAME again replaces it.",
        .examples = HD_STRINGS("hotdesk image commit demo erp-signed-in"),
        HD_REMOTE("POST", "/v1/desktops/{0}/commit"),
    },
    {
        .name = "image grant",
        .summary = "Let another identity make desktops of a committed image",
        .arguments = "NAME IDENTITY",
        .examples = HD_STRINGS("hotdesk image grant erp-signed-in night-shift"),
        HD_REMOTE("PUT", "/v1/images/{0}/grants/{1}"),
    },
    {
        .name = "image revoke",
        .summary = "Take a grant back; desktops that were made under it stay",
        .arguments = "NAME IDENTITY",
        .examples = HD_STRINGS("hotdesk image revoke erp-signed-in night-shift"),
        HD_REMOTE("DELETE", "/v1/images/{0}/grants/{1}"),
    },
    {
        .name = "image delete",
        .summary = "Delete an image",
        .arguments = "NAME",
        .details = "The desktops of a committed image stay whole. A built or imported image is\n"
                   "deleted only if nothing stands on it, and no other home shares the images.",
        .examples = HD_STRINGS("hotdesk image delete erp-signed-in"),
        HD_REMOTE("DELETE", "/v1/images/{0}", .note = "Deleted."),
    },
    {
        .name = "image prune",
        .summary = "Remove old versions that nothing in this home stands on",
        .details = "It removes nothing while another home shares the images directory.",
        .options = HD_OPTIONS({"dry-run", NULL, "Only list them"}),
        .examples = HD_STRINGS("hotdesk image prune --dry-run"),
        HD_REMOTE("POST", "/v1/images/prune", HD_STRINGS("name", "version")),
    },
    {NULL},
};
