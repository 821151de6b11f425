#include "images/recipe.h"
#include "tests/unit/images/scratch.h"

#include <sys/stat.h>

#define HEAD "version: 1\nname: erp\n"

static HdRecipe *load(const char *text) {
    g_autoptr(GError) error = NULL;
    scratch_write("erp.yaml", text);
    HdRecipe *recipe = hd_recipe_load("erp.yaml", &error);
    assert_no_error(error);
    return recipe;
}

static const HdRecipeStep *step(const HdRecipe *recipe, guint index) {
    assert_true(index < recipe->steps->len);
    return &g_array_index(recipe->steps, HdRecipeStep, index);
}

static void the_desktop_ships_in_the_program(void **state) {
    g_autoptr(GError) error = NULL;
    g_autoptr(HdRecipe) recipe = hd_recipe_load("desktop", &error);
    assert_no_error(error);
    assert_string_equal(recipe->name, "desktop");
    assert_string_equal(recipe->keyboard, "us");
    assert_int_equal(recipe->screen_width, 1280);
    assert_int_equal(recipe->memory_mib, 1024);
    assert_string_equal(g_array_index(recipe->start, HdRecipeProgram, 0).command,
                        "xterm -geometry +56+56");
}

static void a_recipe_extends_its_base(void **state) {
    scratch_write("shared/base.yaml", "version: 1\nname: base\nbase: desktop\ncpus: 2\n"
                                      "keyboard: de\ncommands: [first]\n"
                                      "files: [{path: /etc/a, source: a.txt}]\n");
    scratch_write("shared/a.txt", "a");
    g_autoptr(HdRecipe) recipe = load(HEAD "base: shared/base.yaml\nkeyboard: de(nodeadkeys)\n"
                                           "commands: [{command: second, user: user}]\n"
                                           "start: [erp]\n");
    assert_string_equal(recipe->name, "erp");
    assert_string_equal(recipe->keyboard, "de(nodeadkeys)");
    assert_int_equal(recipe->cpus, 2);
    assert_int_equal(recipe->layers->len, 3);
    assert_true(g_str_has_suffix(step(recipe, 0)->source, "/shared/a.txt"));
    assert_string_equal(step(recipe, 1)->command, "first");
    assert_string_equal(step(recipe, 1)->user, "root");
    assert_string_equal(step(recipe, 2)->user, "user");
    assert_string_equal(step(recipe, 2)->place, "erp.yaml:5");
    assert_int_equal(recipe->launchers->len, 2);
    assert_int_equal(recipe->start->len, 1);
    assert_string_equal(g_array_index(recipe->start, HdRecipeProgram, 0).command, "erp");
}

static void files_get_a_fitting_owner_and_mode(void **state) {
    scratch_write("app/bin/run", "");
    scratch_write("app/data", "");
    assert_int_equal(chmod("app/bin/run", 0700), 0);
    g_autoptr(HdRecipe) recipe = load(HEAD "files:\n- {path: /home/user/app, source: app}\n"
                                           "- {path: /home/user/../x, content: '', mode: 0600}\n");
    assert_string_equal(step(recipe, 0)->path, "/home/user/app/bin/run");
    assert_string_equal(step(recipe, 0)->user, "user");
    assert_int_equal(step(recipe, 0)->mode, 0755);
    assert_int_equal(step(recipe, 1)->mode, 0644);
    assert_string_equal(step(recipe, 2)->path, "/home/x");
    assert_string_equal(step(recipe, 2)->user, "root");
    assert_int_equal(step(recipe, 2)->mode, 0600);
}

static void a_mistake_is_reported_with_its_line(void **state) {
    static const char *const mistakes[][2] = {
        {"", "erp.yaml:1: the file is empty"},
        {"- a\n", "erp.yaml:1: this must be a map"},
        {"name: erp\n", "erp.yaml:1: 'version' is missing"},
        {"name: erp\nversion: 2\nnovel: 1\n",
         "erp.yaml:2: this release of Hotdesk reads version 1"},
        {"version: 1\n", "'name' is missing"},
        {"version: 1\nname: ../up\n", "erp.yaml:2: "},
        {HEAD "pakages: []\n", "erp.yaml:3: unknown key 'pakages'"},
        {HEAD "name: again\n", "erp.yaml:3: 'name' is given twice"},
        {HEAD "packages: vim\n", "erp.yaml:3: 'packages' must be a list"},
        {HEAD "packages:\n- vim\n- --force\n", "erp.yaml:5: this must be one Debian package"},
        {HEAD "memory_mib: 2G\n", "erp.yaml:3: 'memory_mib' must be a whole number from 256"},
        {HEAD "cpu_model: EPYC,pmu=on\n", "erp.yaml:3: 'cpu_model' must be a CPU model"},
        {HEAD "screen: {width: 800}\n", "erp.yaml:3: 'height' is missing"},
        {HEAD "screen: {width: 4000, height: 600}\n", "3840"},
        {HEAD "keyboard: klingon\n", "erp.yaml:3: "},
        {HEAD "release: noble\n", "erp.yaml:3: 'release' must be bookworm"},
        {HEAD "release: bookworm sid\n", "erp.yaml:3: 'release' must be bookworm"},
        {HEAD "locale: de_DE\n", "erp.yaml:3: 'locale' must be a UTF-8 locale"},
        {HEAD "time_zone: ../../etc/passwd\n", "erp.yaml:3: 'time_zone' must be a time zone"},
        {HEAD "files:\n- {path: a, content: b}\n", "erp.yaml:4: 'path' must be an absolute path"},
        {HEAD "files:\n- {path: /a}\n", "erp.yaml:4: a file needs either"},
        {HEAD "files:\n- {path: /a, source: gone}\n", "erp.yaml:4: cannot read"},
        {HEAD "files:\n- {path: /a, source: /dev/null}\n", "neither a file nor a directory"},
        {HEAD "commands:\n- echo a: b\n", "Quote a command"},
        {HEAD "commands:\n- \"a\\0b\"\n", "erp.yaml:4: text cannot hold a NUL"},
        {HEAD "start:\n- {command: a, window: (}\n", "erp.yaml:4: '(' is not a regular expression"},
        {HEAD "launchers: [xterm]\n", "erp.yaml:3: 'label' is missing"},
        {HEAD "base: dekstop\n", "erp.yaml:3: no recipe 'dekstop' ships"},
        {HEAD "base: gone.yaml\n", "erp.yaml:3: "},
        {HEAD "base: erp.yaml\n", "erp.yaml:3: the bases form a circle"},
        {HEAD "start: &a [x]\ncommands: *a\n", "erp.yaml:4: aliases are not supported"},
        {HEAD "start: [[[[[[[[[[[[[[[[[x]]]]]]]]]]]]]]]]]\n",
         "erp.yaml:3: this is nested more than 16"},
        {HEAD "start:\n\t- a\n", "erp.yaml:4: "},
        {HEAD "# caf\xe9 \n", "erp.yaml:3: "},
        {HEAD "---\n" HEAD, "erp.yaml:3: a file holds only one document"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        GError *error = NULL;
        scratch_write("erp.yaml", mistakes[i][0]);
        assert_null(hd_recipe_load("erp.yaml", &error));
        assert_error(&error, HD_ERROR_INVALID_RECIPE, mistakes[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_desktop_ships_in_the_program),
        SCRATCH_TEST(a_recipe_extends_its_base),
        SCRATCH_TEST(files_get_a_fitting_owner_and_mode),
        SCRATCH_TEST(a_mistake_is_reported_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
