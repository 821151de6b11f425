/* The build area is IMAGES/.build, which no image can be named: the lock, cache/ with a tar file
 * for each layer of packages, compiler and set of guest programs, and work/, where everything is
 * made before it is renamed into place.
 */
#include "images/build.h"

#include "common/file.h"
#include "common/task.h"
#include "desktop/hardware/cpu.h"
#include "images/namespaces.h"
#include "images/plan.h"
#include "images/step.h"
#include "images/store.h"
#include "snapshots/template.h"

#include <string.h>

typedef struct {
    const char *images_dir;
    const char *recipe_path;
    HdAccel accel;
    const HdMirrors *mirrors;
    char *suite;
    char *sources; /* for apt */
    char *area;
    char *work;
    char *staged; /* the version's directory, until it is published */
    HdRecipe *recipe;
    HdPlan *plan;
    HdStepContext steps;
} Build;

typedef bool (*Stage)(Build *build, GError **error);

typedef struct {
    Stage stage;
    Build *build;
    GError **error;
    bool ok;
} Job;

static void run_job(void *data) {
    Job *job = data;
    job->ok = job->stage(job->build, job->error);
}

static HD_WAITS bool off_loop(Stage stage, Build *build, GError **error) {
    Job job = {stage, build, error};
    hd_task_offload(run_job, &job);
    return job.ok;
}

static void tell(const Build *build, const char *line) {
    build->steps.progress(line, build->steps.data);
}

static void tell_nobody(const char *line, void *data) {
}

static bool read_inputs(Build *build, GError **error) {
    build->recipe = hd_recipe_load(build->recipe_path, error);
    if (!build->recipe) {
        return false;
    }
    const char *release = build->recipe->release;
    build->suite = release ? g_strdup(release) : hd_debian_default_release();
    build->sources = hd_debian_sources(build->mirrors, build->suite, error);
    build->plan = build->sources ? hd_plan_new(build->recipe, build->suite, error) : NULL;
    return build->plan != NULL;
}

static HD_WAITS bool take_lock(Build *build, GError **error) {
    g_autofree char *cache = g_build_filename(build->area, "cache", NULL);
    build->steps.lock_fd =
        hd_store_lock(build->images_dir, build->steps.progress, build->steps.data, error);
    return build->steps.lock_fd >= 0 && hd_directory_make(cache, error);
}

/* Removes what the caller owns in work/. The root file system is left for the step "sweep". */
static bool clear_work(Build *build, GError **error) {
    g_auto(GStrv) names = hd_directory_list(build->work);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(build->work, *name, NULL);
        if (!g_str_equal(*name, "root") && !hd_file_remove(path, error)) {
            return false;
        }
    }
    return true;
}

static bool write_plan(Build *build, GError **error) {
    g_autofree char *sources = g_build_filename(build->work, "sources.list", NULL);
    return clear_work(build, error) && hd_plan_write(build->plan, build->work, error) &&
           hd_file_replace(sources, build->sources, strlen(build->sources), 0644, error) &&
           hd_directory_make(build->staged, error);
}

static bool check_namespaces(Build *build, GError **error) {
    return hd_namespaces_check(error);
}

static HD_WAITS bool sweep(Build *build, GError **error) {
    return hd_step_run(&build->steps, HD_STRINGS("sweep"), error);
}

/* Relative to the build area. */
static char *cache_file(const Build *build, guint layer) {
    return g_strdup_printf("cache/%s.tar",
                           ((const HdPlanLayer *)build->plan->layers->pdata[layer])->key);
}

static bool is_cached(const Build *build, const char *file) {
    g_autofree char *path = g_build_filename(build->area, file, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static HD_WAITS bool unpack(Build *build, const char *file, GError **error) {
    bool ok = hd_step_run(&build->steps, HD_STRINGS("unpack", file), error);
    if (!ok) {
        g_prefix_error(error, "cannot use %s/%s, which is safe to remove: ", build->area, file);
    }
    return ok;
}

/* This is a first build's first download, so it is where a wrong mirror or an old keyring shows. */
static HD_WAITS bool fetch_compiler(Build *build, const char *file, GError **error) {
    tell(build, "Downloading a compiler for the guest's programs");
    if (!hd_step_run(&build->steps, HD_STRINGS("fetch_compiler", build->suite), error)) {
        g_prefix_error(error,
                       "cannot download Debian %s; check --mirror, --security-mirror, apt's proxy "
                       "and the package debian-archive-keyring: ",
                       build->suite);
        return false;
    }
    return hd_step_run(&build->steps, HD_STRINGS("pack", file), error);
}

static HD_WAITS bool compile_programs(Build *build, const char *file, GError **error) {
    g_autofree char *compiler = g_strdup_printf("cache/%s.tar", build->plan->compiler_key);
    if (!(is_cached(build, compiler) ? unpack : fetch_compiler)(build, compiler, error)) {
        return false;
    }
    tell(build, "Compiling the guest's programs");
    return hd_step_run(&build->steps, HD_STRINGS("compile", file), error) && sweep(build, error);
}

static guint count_cached_layers(const Build *build) {
    for (guint count = build->plan->layers->len; count > 0; count--) {
        g_autofree char *file = cache_file(build, count - 1);
        if (is_cached(build, file)) {
            return count;
        }
    }
    return 0;
}

/* Turns the lack of a package into a mistake at the line that names it. */
static void blame_package(const HdPlanLayer *layer, GPtrArray *unknown_packages, GError **error) {
    for (guint i = 0; i < layer->packages->len; i++) {
        const HdRecipeSetting *package = layer->packages->pdata[i];
        g_autofree char *name = g_strndup(package->text, strcspn(package->text, "="));
        if (g_ptr_array_find_with_equal_func(unknown_packages, name, g_str_equal, NULL)) {
            g_clear_error(error);
            hd_error_set(error, HD_ERROR_INVALID_RECIPE, "%s: Debian's archive has no package '%s'",
                         package->place, package->text);
            return;
        }
    }
}

static HD_WAITS bool install_layer(Build *build, guint index, GError **error) {
    const HdPlanLayer *layer = build->plan->layers->pdata[index];
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (index == 0) {
        g_strv_builder_add_many(builder, "bootstrap", build->suite, NULL);
    } else {
        g_strv_builder_add(builder, "extend");
    }
    for (guint i = 0; i < layer->packages->len; i++) {
        g_strv_builder_add(builder, ((const HdRecipeSetting *)layer->packages->pdata[i])->text);
    }
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    tell(build, index == 0 ? "Downloading Debian" : "Installing the packages added to the base");
    g_autoptr(GPtrArray) unknown_packages = g_ptr_array_new_with_free_func(g_free);
    if (!hd_step_install(&build->steps, (const char *const *)arguments, unknown_packages, error)) {
        blame_package(layer, unknown_packages, error);
        return false;
    }
    g_autofree char *file = cache_file(build, index);
    tell(build, "Saving the packages for later builds");
    return hd_step_run(&build->steps, HD_STRINGS("pack", file), error);
}

static HD_WAITS bool install_packages(Build *build, GError **error) {
    guint cached = count_cached_layers(build);
    if (cached > 0) {
        g_autofree char *file = cache_file(build, cached - 1);
        tell(build, "Reusing the packages of an earlier build");
        if (!unpack(build, file, error)) {
            return false;
        }
    }
    for (guint i = cached; i < build->plan->layers->len; i++) {
        if (!install_layer(build, i, error)) {
            return false;
        }
    }
    return true;
}

static int64_t disk_bytes(const Build *build) {
    return (int64_t)build->recipe->disk_gib << 30;
}

static HD_WAITS bool make_disk(Build *build, GError **error) {
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, disk_bytes(build));
    g_autofree char *programs = g_strdup_printf("cache/programs/%s.tar", build->plan->programs_key);
    if (!(is_cached(build, programs) || compile_programs(build, programs, error)) ||
        !install_packages(build, error)) {
        return false;
    }
    tell(build, "Setting up the system");
    if (!hd_step_run(&build->steps, HD_STRINGS("configure", programs), error)) {
        return false;
    }
    tell(build, "Writing the disk");
    return hd_step_run(&build->steps,
                       HD_STRINGS("write_disk", size, "work/image/" HD_IMAGE_DISK_FILE), error);
}

/* Makes the template of the disk in `directory`, among the staged files. */
static HD_WAITS bool make_template(Build *build, const char *directory, GError **error) {
    g_autofree char *disk = g_build_filename(directory, HD_IMAGE_DISK_FILE, NULL);
    g_autofree char *template = hd_store_template_path(build->staged, build->accel);
    HdHardware hardware = hd_recipe_hardware(build->recipe, build->accel);
    tell(build, "Booting once, to save the template");
    return hd_directory_make(template, error) &&
           hd_template_make(disk, &hardware, template, NULL, error);
}

static char *version_directory(const Build *build) {
    return g_build_filename(build->images_dir, build->recipe->name, build->plan->version, NULL);
}

static bool publish_version(Build *build, GError **error) {
    const HdRecipe *recipe = build->recipe;
    const HdImage settings = {
        .keyboard = (char *)recipe->keyboard,
        .screen_width = recipe->screen_width,
        .screen_height = recipe->screen_height,
        .memory_mib = recipe->memory_mib,
        .cpus = recipe->cpus,
        .disk_bytes = disk_bytes(build),
        .created_ms = hd_clock_now_ms(),
    };
    g_autofree char *disk = g_build_filename(build->staged, HD_IMAGE_DISK_FILE, NULL);
    g_autofree char *directory = version_directory(build);
    return hd_file_sync(disk, error) && hd_store_describe(build->staged, &settings, error) &&
           hd_store_publish(build->staged, directory, error);
}

static bool publish_template(Build *build, GError **error) {
    g_autofree char *directory = version_directory(build);
    g_autofree char *from = hd_store_template_path(build->staged, build->accel);
    g_autofree char *to = hd_store_template_path(directory, build->accel);
    return hd_store_publish(from, to, error);
}

static bool has_template(const Build *build) {
    g_autofree char *directory = version_directory(build);
    g_autofree char *template = hd_store_template_path(directory, build->accel);
    return g_file_test(template, G_FILE_TEST_IS_DIR);
}

/* Before the work that takes minutes. */
static HD_WAITS bool check_cpu_model(const Build *build, GError **error) {
    const HdRecipeSetting *model = &build->recipe->cpu_model;
    HdHardware trial = hd_recipe_hardware(build->recipe, build->accel);
    g_autoptr(GError) cause = NULL;
    return !model->text || hd_cpu_fit(&trial, &cause) ||
           hd_fail(error, HD_ERROR_INVALID_RECIPE, "%s: %s", model->place, cause->message);
}

/* A new version is published only with a template, which proves that it boots. */
static HD_WAITS bool make_missing(Build *build, GError **error) {
    g_autofree char *directory = version_directory(build);
    if (!check_cpu_model(build, error) || !off_loop(write_plan, build, error)) {
        return false;
    }
    if (g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        return make_template(build, directory, error) && off_loop(publish_template, build, error);
    }
    if (!off_loop(check_namespaces, build, error)) {
        return false;
    }
    bool ok = sweep(build, error) && make_disk(build, error);
    sweep(build, NULL);
    return ok && make_template(build, build->staged, error) &&
           off_loop(publish_version, build, error);
}

static HD_WAITS HdImage *run(Build *build, GError **error) {
    if (!off_loop(read_inputs, build, error)) {
        return NULL;
    }
    const char *name = build->recipe->name;
    g_autoptr(HdImage) current = hd_image_open(build->images_dir, name, NULL, NULL);
    if (current && g_str_equal(current->version, build->plan->version) && has_template(build)) {
        return g_steal_pointer(&current);
    }
    if (!take_lock(build, error)) {
        return NULL;
    }
    bool ok = has_template(build) || make_missing(build, error);
    off_loop(clear_work, build, NULL);
    g_autoptr(HdImage) image =
        ok ? hd_image_open(build->images_dir, name, build->plan->version, error) : NULL;
    return image && hd_store_set_current(build->images_dir, image, error) ? g_steal_pointer(&image)
                                                                          : NULL;
}

HD_WAITS HdImage *hd_image_build(const char *images_dir, const char *recipe_path, HdAccel accel,
                                 const HdMirrors *mirrors, HdBuildProgress progress, void *data,
                                 GError **error) {
    g_autofree char *absolute = g_canonicalize_filename(images_dir, NULL);
    g_autofree char *area = g_build_filename(absolute, HD_STORE_BUILD_AREA, NULL);
    g_autofree char *work = g_build_filename(area, "work", NULL);
    g_autofree char *staged = g_build_filename(work, "image", NULL);
    Build build = {
        .images_dir = absolute,
        .recipe_path = recipe_path,
        .accel = accel,
        .mirrors = mirrors,
        .area = area,
        .work = work,
        .staged = staged,
        .steps = {area, -1, progress ? progress : tell_nobody, data},
    };
    HdImage *image = run(&build, error);
    hd_fd_close(&build.steps.lock_fd);
    hd_plan_free(build.plan);
    hd_recipe_free(build.recipe);
    g_free(build.suite);
    g_free(build.sources);
    return image;
}
