#include "images/plan.h"

#include "common/file.h"
#include "common/json.h"
#include "guest_resources.h"
#include "images/guest_disc.h"
#include "images/store.h"
#include "images_resources.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COPY_BYTES (1 << 20)

typedef struct {
    char *path;
    GBytes *content; /* or NULL, to copy `source` */
    const char *source;
    char *digest;
} File;

static void free_file(void *data) {
    File *file = data;
    g_free(file->path);
    g_bytes_unref(file->content);
    g_free(file->digest);
    g_free(file);
}

static void free_layer(void *data) {
    HdPlanLayer *layer = data;
    g_free(layer->key);
    g_free(layer);
}

void hd_plan_free(HdPlan *plan) {
    if (!plan) {
        return;
    }
    g_free(plan->version);
    g_free(plan->compiler_key);
    g_free(plan->programs_key);
    g_ptr_array_unref(plan->layers);
    g_ptr_array_unref(plan->files);
    g_free(plan);
}

/* Takes `path` and `content`. */
static File *add_file(HdPlan *plan, char *path, GBytes *content) {
    File *file = g_new0(File, 1);
    file->path = path;
    file->content = content;
    file->digest = content ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content) : NULL;
    g_ptr_array_add(plan->files, file);
    return file;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* `directory` is below `prefix`, and both end in a slash. */
static void add_embedded(HdPlan *plan, GResource *resource, const char *prefix,
                         const char *directory) {
    g_autofree char *whole = g_strconcat(prefix, directory, NULL);
    g_auto(GStrv) names = g_resource_enumerate_children(resource, whole, 0, NULL);
    qsort(names, g_strv_length(names), sizeof *names, compare_names);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_strconcat(directory, *name, NULL);
        g_autofree char *entry = g_strconcat(prefix, path, NULL);
        if (g_str_has_suffix(path, "/")) {
            add_embedded(plan, resource, prefix, path);
        } else {
            add_file(plan, g_steal_pointer(&path),
                     g_resource_lookup_data(resource, entry, 0, NULL));
        }
    }
}

/* The digest of the file `source`, which is also copied to `copy_fd` unless that is -1. */
static char *digest_source(const char *source, int copy_fd, GError **error) {
    hd_autofd int fd = hd_file_open(source, O_RDONLY, error);
    if (fd < 0) {
        return NULL;
    }
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree guchar *buffer = g_malloc(COPY_BYTES);
    ssize_t size = 0;
    while ((size = read(fd, buffer, COPY_BYTES)) > 0) {
        g_checksum_update(sum, buffer, size);
        if (copy_fd >= 0 && !hd_fd_write(copy_fd, buffer, size, source, error)) {
            return NULL;
        }
    }
    if (size < 0) {
        hd_error_set_errno(error, "cannot read %s", source);
        return NULL;
    }
    return g_strdup(g_checksum_get_string(sum));
}

static void add_words(GChecksum *sum, const char *const *words) {
    for (; *words; words++) {
        g_checksum_update(sum, (const guchar *)*words, (gssize)strlen(*words) + 1);
    }
}

static void add_digests(GChecksum *sum, const HdPlan *plan, const char *prefix) {
    for (guint i = 0; i < plan->files->len; i++) {
        const File *file = plan->files->pdata[i];
        if (g_str_has_prefix(file->path, prefix)) {
            add_words(sum, HD_STRINGS(file->path, file->digest));
        }
    }
}

static char *short_digest(const GChecksum *sum) {
    g_autoptr(GChecksum) copy = g_checksum_copy(sum);
    return g_strndup(g_checksum_get_string(copy), HD_IMAGE_VERSION_DIGITS);
}

/* The script that builder/disk/configure.sh runs. Places stay out of the digest, so that a comment
 * or a moved checkout makes no new version. */
typedef struct {
    GString *text;
    GChecksum *sum;
} Script;

static void call(Script *script, const char *place, const char *const *words) {
    add_words(script->sum, words);
    g_autofree char *quoted_place = g_shell_quote(place);
    g_string_append_printf(script->text, "%s %s", words[0], quoted_place);
    for (words++; *words; words++) {
        g_autofree char *quoted = g_shell_quote(*words);
        g_string_append_printf(script->text, " %s", quoted);
    }
    g_string_append_c(script->text, '\n');
}

static void plan_settings(const HdRecipe *recipe, Script *script) {
    g_auto(GStrv) keyboard = g_strsplit_set(recipe->keyboard, "()", 3);
    g_autofree char *width = g_strdup_printf("%d", recipe->screen_width);
    g_autofree char *height = g_strdup_printf("%d", recipe->screen_height);
    call(script, recipe->locale.place, HD_STRINGS("set_locale", recipe->locale.text));
    call(script, recipe->time_zone.place, HD_STRINGS("set_time_zone", recipe->time_zone.text));
    call(script, "", HD_STRINGS("set_keyboard", keyboard[0], keyboard[1] ? keyboard[1] : ""));
    call(script, "", HD_STRINGS("set_screen", width, height));
    for (guint i = 0; i < recipe->launchers->len; i++) {
        const HdRecipeProgram *program = &g_array_index(recipe->launchers, HdRecipeProgram, i);
        call(script, "", HD_STRINGS("add_launcher", program->label, program->command));
    }
    for (guint i = 0; i < recipe->start->len; i++) {
        const HdRecipeProgram *program = &g_array_index(recipe->start, HdRecipeProgram, i);
        call(script, "", HD_STRINGS("add_program", program->command, program->window));
    }
}

static bool plan_steps(HdPlan *plan, const HdRecipe *recipe, Script *script, GError **error) {
    for (guint i = 0; i < recipe->steps->len; i++) {
        const HdRecipeStep *step = &g_array_index(recipe->steps, HdRecipeStep, i);
        if (step->command) {
            call(script, step->place, HD_STRINGS("run_command", step->user, step->command));
            continue;
        }
        File *file =
            add_file(plan, g_strdup_printf("plan/file-%u", i),
                     step->content ? g_bytes_new(step->content, strlen(step->content)) : NULL);
        if (!step->content) {
            file->source = step->source;
            file->digest = digest_source(step->source, -1, error);
            if (!file->digest) {
                return false;
            }
        }
        g_autofree char *mode = g_strdup_printf("%o", step->mode);
        call(script, step->place, HD_STRINGS("add_file", file->path, step->path, mode, step->user));
    }
    return true;
}

/* A revision anywhere in the chain renews every layer, since it asks for today's packages. */
static void add_revisions(GChecksum *sum, const HdRecipe *recipe) {
    for (guint i = 0; i < recipe->layers->len; i++) {
        const HdRecipeLayer *layer = recipe->layers->pdata[i];
        if (*layer->revision) {
            add_words(sum, HD_STRINGS("revision", layer->revision));
        }
    }
}

static void plan_guest_programs(HdPlan *plan, const GChecksum *archive_sum) {
    g_autoptr(GChecksum) sum = g_checksum_copy(archive_sum);
    add_digests(sum, plan, "builder/guest/");
    plan->compiler_key = short_digest(sum);
    add_digests(sum, plan, "guest/");
    plan->programs_key = short_digest(sum);
}

static void plan_layers(HdPlan *plan, const HdRecipe *recipe, GChecksum *sum) {
    for (guint i = 0; i < recipe->layers->len; i++) {
        GPtrArray *packages = ((const HdRecipeLayer *)recipe->layers->pdata[i])->packages;
        if (i > 0 && packages->len == 0) {
            continue;
        }
        add_words(sum, HD_STRINGS("[layer]"));
        for (guint j = 0; j < packages->len; j++) {
            add_words(sum, HD_STRINGS(((const HdRecipeSetting *)packages->pdata[j])->text));
        }
        HdPlanLayer layer = {short_digest(sum), packages};
        g_ptr_array_add(plan->layers, g_memdup2(&layer, sizeof layer));
    }
}

HdPlan *hd_plan_new(const HdRecipe *recipe, const char *suite, GError **error) {
    g_autoptr(HdPlan) plan = g_new0(HdPlan, 1);
    plan->layers = g_ptr_array_new_with_free_func(free_layer);
    plan->files = g_ptr_array_new_with_free_func(free_file);
    add_embedded(plan, hd_images_get_resource(), "/hotdesk/images/", "builder/");
    add_embedded(plan, hd_images_get_resource(), "/hotdesk/images/", "system/");
    g_autoptr(GHashTable) disc = hd_guest_disc_files(); /* its program reads elements under Wine */
    add_file(plan, g_strdup("system/usr/local/bin/hotdesk-guest.exe"),
             g_bytes_ref(g_hash_table_lookup(disc, "windows/hotdesk-guest.exe")));
    add_embedded(plan, hd_guest_get_resource(), "/hotdesk/", "guest/");

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    add_words(sum, HD_STRINGS(suite));
    add_digests(sum, plan, "builder/packages/");
    add_revisions(sum, recipe);
    plan_guest_programs(plan, sum);
    plan_layers(plan, recipe, sum);

    g_autoptr(GString) text = g_string_new(NULL);
    Script script = {text, sum};
    plan_settings(recipe, &script);
    if (!plan_steps(plan, recipe, &script, error)) {
        return NULL;
    }
    add_digests(sum, plan, "");
    /* The pinned computer is an input too: a template loads into no other. */
    HdHardware hardware = hd_recipe_hardware(recipe, HD_ACCEL_TCG);
    g_autoptr(json_t) description = hd_hardware_to_json(&hardware);
    g_autofree char *computer = hd_json_dump(description);
    add_words(sum, HD_STRINGS(computer));
    plan->version = short_digest(sum);

    add_file(plan, g_strdup("plan/plan.sh"), g_bytes_new(text->str, text->len));
    return g_steal_pointer(&plan);
}

static bool write_file(const File *file, const char *directory, GError **error) {
    g_autofree char *path = g_build_filename(directory, file->path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (!hd_directory_make(parent, error)) {
        return false;
    }
    hd_autofd int fd = hd_file_open(path, O_WRONLY | O_CREAT | O_EXCL, error);
    if (fd < 0) {
        return false;
    }
    if (file->content) {
        return hd_fd_write(fd, g_bytes_get_data(file->content, NULL),
                           g_bytes_get_size(file->content), path, error);
    }
    g_autofree char *digest = digest_source(file->source, fd, error);
    return digest && (g_str_equal(digest, file->digest) ||
                      hd_fail(error, HD_ERROR_BUILD_FAILED,
                              "%s changed during the build; build again", file->source));
}

bool hd_plan_write(const HdPlan *plan, const char *directory, GError **error) {
    for (guint i = 0; i < plan->files->len; i++) {
        if (!write_file(plan->files->pdata[i], directory, error)) {
            return false;
        }
    }
    return true;
}
