#include "images/recipe.h"

#include "common/file.h"
#include "common/id.h"
#include "common/json.h"
#include "desktop/guest/guest.h"
#include "images/recipe_lists.h"
#include "images_resources.h"
#include "input/layout.h"

#include <string.h>

#define FORMAT_VERSION 1
#define MAX_RECIPE_BYTES (1 << 20)
#define MAX_BASES 8
#define SHIPPED "/hotdesk/images/recipes/"

static void free_layer(void *data) {
    HdRecipeLayer *layer = data;
    g_ptr_array_unref(layer->packages);
    g_free(layer);
}

void hd_recipe_free(HdRecipe *recipe) {
    if (!recipe) {
        return;
    }
    g_ptr_array_unref(recipe->layers);
    g_array_unref(recipe->steps);
    g_array_unref(recipe->launchers);
    g_array_unref(recipe->start);
    g_ptr_array_unref(recipe->documents);
    g_string_chunk_free(recipe->strings);
    g_free(recipe);
}

static bool is_path(const char *reference) {
    return strchr(reference, '/') || g_str_has_suffix(reference, ".yaml") ||
           g_str_has_suffix(reference, ".yml");
}

static GBytes *read_shipped(const char *name, GError **error) {
    GResource *resource = hd_images_get_resource();
    g_autofree char *path = g_strconcat(SHIPPED, name, ".yaml", NULL);
    GBytes *bytes = g_resource_lookup_data(resource, path, 0, NULL);
    if (!bytes) {
        g_auto(GStrv) files = g_resource_enumerate_children(resource, SHIPPED, 0, NULL);
        for (char **file = files; *file; file++) {
            (*file)[strlen(*file) - strlen(".yaml")] = '\0';
        }
        g_autofree char *names = g_strjoinv(", ", files);
        hd_error_set(error, HD_ERROR_INVALID_RECIPE,
                     "no recipe '%s' ships with Hotdesk; give the path of a .yaml file, or one "
                     "of: %s",
                     name, names);
    }
    return bytes;
}

static bool read_version(const HdYaml *document, GError **error) {
    int version = 0;
    if (!hd_yaml_expect(document, HD_YAML_MAP, error) ||
        !hd_yaml_read_int(document, "version", 1, G_MAXINT, &version, error)) {
        return false;
    }
    if (version == 0) {
        return hd_yaml_fail(document, error, "'version' is missing; start with \"version: %d\"",
                            FORMAT_VERSION);
    }
    return version == FORMAT_VERSION ||
           hd_yaml_fail(hd_yaml_get(document, "version"), error,
                        "this release of Hotdesk reads version %d only; upgrade it",
                        FORMAT_VERSION);
}

static bool read_name(HdRecipe *recipe, const HdYaml *document, GError **error) {
    g_autoptr(GError) cause = NULL;
    return hd_yaml_require(document, "name", error) &&
           hd_yaml_read_text(document, "name", ".*", "text", &recipe->name, error) &&
           (hd_name_check(recipe->name, "image name", &cause) ||
            hd_yaml_fail(hd_yaml_get(document, "name"), error, "%s", cause->message));
}

static bool read_keyboard(HdRecipe *recipe, const HdYaml *document, GError **error) {
    const HdYaml *node = hd_yaml_get(document, "keyboard");
    if (!node) {
        return true;
    }
    if (!hd_yaml_match(node, "[\\w-]{1,32}(\\([\\w-]{1,64}\\))?",
                       "an XKB layout, as us or de(nodeadkeys)", error)) {
        return false;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(HdLayout) layout = hd_layout_new(node->text, &cause);
    recipe->keyboard = node->text;
    return layout || hd_yaml_fail(node, error, "%s", cause->message);
}

static bool read_screen(HdRecipe *recipe, const HdYaml *document, GError **error) {
    const HdYaml *screen = hd_yaml_get(document, "screen");
    return !screen ||
           (hd_yaml_allow(screen, HD_STRINGS("width", "height"), error) &&
            hd_yaml_require(screen, "width", error) && hd_yaml_require(screen, "height", error) &&
            hd_yaml_read_int(screen, "width", HD_GUEST_MIN_WIDTH, HD_GUEST_MAX_WIDTH,
                             &recipe->screen_width, error) &&
            hd_yaml_read_int(screen, "height", HD_GUEST_MIN_HEIGHT, HD_GUEST_MAX_HEIGHT,
                             &recipe->screen_height, error));
}

static bool read_setting(const HdYaml *document, const char *key, const char *pattern,
                         const char *expected, HdRecipeSetting *setting, GError **error) {
    const HdYaml *node = hd_yaml_get(document, key);
    if (!node) {
        return true;
    }
    *setting = (HdRecipeSetting){node->place, node->text};
    return hd_yaml_match(node, pattern, expected, error);
}

static bool read_settings(HdRecipe *recipe, const HdYaml *document, GError **error) {
    HdRecipeLayer *layer = g_new(HdRecipeLayer, 1);
    *layer = (HdRecipeLayer){.revision = "", .packages = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(recipe->layers, layer);
    return read_name(recipe, document, error) && read_keyboard(recipe, document, error) &&
           read_screen(recipe, document, error) &&
           read_setting(document, "locale", "(C|[a-z]{2,3}_[A-Z]{2})\\.UTF-8",
                        "a UTF-8 locale, as de_DE.UTF-8", &recipe->locale, error) &&
           read_setting(document, "time_zone", "[A-Z][\\w+-]*(/[\\w+-]+)*",
                        "a time zone, as Europe/Berlin", &recipe->time_zone, error) &&
           hd_yaml_read_text(document, "release", "bookworm|trixie",
                             "bookworm (Debian 12) or trixie (Debian 13)", &recipe->release,
                             error) &&
           read_setting(document, "cpu_model", HD_CPU_MODEL_PATTERN,
                        "a CPU model of QEMU's, as Skylake-Client-v3", &recipe->cpu_model, error) &&
           hd_yaml_read_text(document, "revision", ".*", "text", &layer->revision, error) &&
           hd_yaml_read_int(document, "memory_mib", 256, 65536, &recipe->memory_mib, error) &&
           hd_yaml_read_int(document, "cpus", 1, 64, &recipe->cpus, error) &&
           hd_yaml_read_int(document, "disk_gib", 2, 1024, &recipe->disk_gib, error);
}

static bool load(HdRecipe *recipe, const char *reference, const HdYaml *referrer, GError **error);

static bool load_base(HdRecipe *recipe, const HdYaml *document, const char *directory,
                      GError **error) {
    const HdYaml *base = hd_yaml_get(document, "base");
    if (!base) {
        return true;
    }
    if (!hd_yaml_match(base, ".+", "a recipe's name or path", error)) {
        return false;
    }
    if (recipe->documents->len > MAX_BASES) {
        return hd_yaml_fail(base, error, "the bases form a circle, or are more than %d", MAX_BASES);
    }
    g_autofree char *reference =
        is_path(base->text) ? g_canonicalize_filename(base->text, directory) : g_strdup(base->text);
    return load(recipe, reference, base, error);
}

static bool load(HdRecipe *recipe, const char *reference, const HdYaml *referrer, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = is_path(reference) ? hd_file_read(reference, MAX_RECIPE_BYTES, &cause)
                                                 : read_shipped(reference, &cause);
    if (!bytes) {
        return referrer ? hd_yaml_fail(referrer, error, "%s", cause->message)
                        : hd_fail(error, HD_ERROR_INVALID_RECIPE, "%s", cause->message);
    }
    HdYaml *document = hd_yaml_parse(reference, bytes, error);
    if (!document) {
        return false;
    }
    g_ptr_array_add(recipe->documents, document);
    g_autofree char *path = g_canonicalize_filename(reference, NULL);
    g_autofree char *directory = is_path(reference) ? g_path_get_dirname(path) : NULL;
    return read_version(document, error) &&
           hd_yaml_allow(document,
                         HD_STRINGS("version", "name", "base", "release", "revision", "packages",
                                    "files", "commands", "launchers", "start", "locale",
                                    "time_zone", "keyboard", "screen", "memory_mib", "cpus",
                                    "cpu_model", "disk_gib"),
                         error) &&
           load_base(recipe, document, directory, error) &&
           read_settings(recipe, document, error) &&
           hd_recipe_read_lists(recipe, document, directory, error);
}

HdRecipe *hd_recipe_load(const char *reference, GError **error) {
    g_autoptr(HdRecipe) recipe = g_new(HdRecipe, 1);
    *recipe = (HdRecipe){
        .keyboard = "us",
        .locale = {"", "C.UTF-8"},
        .time_zone = {"", "UTC"},
        .screen_width = 1280,
        .screen_height = 800,
        .memory_mib = 1024,
        .cpus = 1,
        .disk_gib = 16,
        .layers = g_ptr_array_new_with_free_func(free_layer),
        .steps = g_array_new(false, false, sizeof(HdRecipeStep)),
        .launchers = g_array_new(false, false, sizeof(HdRecipeProgram)),
        .start = g_array_new(false, false, sizeof(HdRecipeProgram)),
        .documents = g_ptr_array_new_with_free_func((GDestroyNotify)hd_yaml_free),
        .strings = g_string_chunk_new(4096),
    };
    return load(recipe, reference, NULL, error) ? g_steal_pointer(&recipe) : NULL;
}

HdHardware hd_recipe_hardware(const HdRecipe *recipe, HdAccel accel) {
    HdHardware hardware =
        hd_hardware_new(accel, recipe->memory_mib, recipe->cpus, (int64_t)recipe->disk_gib << 30);
    hd_hardware_name_cpu(&hardware, recipe->cpu_model.text, NULL); /* it has the right form */
    return hardware;
}
