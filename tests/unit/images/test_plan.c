#include "images/plan.h"
#include "tests/unit/images/scratch.h"

#define HEAD "version: 1\nname: erp\nbase: desktop\n"

typedef struct {
    char version[17];
    char programs[17];
    char first_layer[17];
    char last_layer[17];
} Keys;

static HdRecipe *load(const char *text) {
    g_autoptr(GError) error = NULL;
    scratch_write("erp.yaml", text);
    HdRecipe *recipe = hd_recipe_load("erp.yaml", &error);
    assert_no_error(error);
    return recipe;
}

static Keys keys_of(const char *text) {
    g_autoptr(HdRecipe) recipe = load(text);
    g_autoptr(HdPlan) plan =
        hd_plan_new(recipe, recipe->release ? recipe->release : "bookworm", NULL);
    const HdPlanLayer *first = plan->layers->pdata[0];
    const HdPlanLayer *last = plan->layers->pdata[plan->layers->len - 1];
    Keys keys;
    g_strlcpy(keys.version, plan->version, sizeof keys.version);
    g_strlcpy(keys.programs, plan->programs_key, sizeof keys.programs);
    g_strlcpy(keys.first_layer, first->key, sizeof keys.first_layer);
    g_strlcpy(keys.last_layer, last->key, sizeof keys.last_layer);
    return keys;
}

static void comments_and_layout_make_no_new_version(void **state) {
    Keys plain = keys_of(HEAD "commands: [a]\n");
    Keys commented = keys_of("# Ours.\n" HEAD "cpus: 1\ncommands:\n  - command: a\n");
    assert_string_equal(plain.version, commented.version);
}

static void each_setting_makes_a_version_from_the_same_packages(void **state) {
    static const char *const changes[] = {
        HEAD "commands: [a]\n",       HEAD "files: [{path: /a, content: a}]\n",
        HEAD "start: []\n",           HEAD "launchers: []\n",
        HEAD "locale: de_DE.UTF-8\n", HEAD "time_zone: Asia/Tokyo\n",
        HEAD "keyboard: de\n",        HEAD "screen: {width: 800, height: 600}\n",
        HEAD "memory_mib: 512\n",     HEAD "cpus: 2\n",
        HEAD "disk_gib: 8\n",         HEAD "cpu_model: Nehalem\n",
    };
    Keys base = keys_of(HEAD);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        Keys changed = keys_of(changes[i]);
        assert_string_not_equal(base.version, changed.version);
        assert_string_equal(base.last_layer, changed.last_layer);
    }
}

static void added_packages_reuse_the_base_until_a_revision(void **state) {
    Keys base = keys_of(HEAD);
    Keys extended = keys_of(HEAD "packages: [vim]\n");
    Keys revised = keys_of(HEAD "revision: 2\n");
    assert_string_equal(base.first_layer, extended.first_layer);
    assert_string_not_equal(base.last_layer, extended.last_layer);
    assert_string_not_equal(base.version, extended.version);
    assert_string_not_equal(base.first_layer, revised.first_layer);
}

static void guest_programs_are_compiled_once_for_each_release(void **state) {
    Keys base = keys_of(HEAD);
    Keys other = keys_of(HEAD "packages: [vim]\nrelease: bookworm\ncpus: 2\n");
    Keys newer = keys_of(HEAD "release: trixie\n");
    assert_string_equal(base.programs, other.programs);
    assert_string_not_equal(base.programs, newer.programs);
    assert_string_not_equal(base.first_layer, newer.first_layer);
    assert_string_not_equal(base.version, newer.version);
}

static void a_source_counts_by_its_content(void **state) {
    const char *text = HEAD "files: [{path: /a, source: a}]\n";
    scratch_write("a", "one");
    Keys before = keys_of(text);
    g_autoptr(HdRecipe) recipe = load(text);
    g_autoptr(HdPlan) plan = hd_plan_new(recipe, "bookworm", NULL);
    scratch_write("a", "two");
    Keys after = keys_of(text);
    assert_string_not_equal(before.version, after.version);

    GError *error = NULL;
    assert_false(hd_plan_write(plan, "work", &error));
    assert_error(&error, HD_ERROR_BUILD_FAILED, "changed during the build");
}

static void text_reaches_the_script_unchanged(void **state) {
    g_autoptr(HdRecipe) recipe = load(HEAD "commands:\n- |\n  it's \"$HOME\" `id`\n  \\n é\n");
    g_autoptr(HdPlan) plan = hd_plan_new(recipe, "bookworm", NULL);
    assert_true(hd_plan_write(plan, "work", NULL));
    assert_true(g_file_test("work/guest/daemon/main.c", G_FILE_TEST_IS_REGULAR));
    scratch_write("run.sh", "run_command() { printf %s \"$3\"; }\n. work/plan/plan.sh\n");
    g_autofree char *output = NULL;
    g_autofree char *complaints = NULL;
    assert_true(g_spawn_command_line_sync("sh run.sh", &output, &complaints, NULL, NULL));
    assert_string_equal(output, "it's \"$HOME\" `id`\n\\n é\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(comments_and_layout_make_no_new_version),
        SCRATCH_TEST(each_setting_makes_a_version_from_the_same_packages),
        SCRATCH_TEST(added_packages_reuse_the_base_until_a_revision),
        SCRATCH_TEST(guest_programs_are_compiled_once_for_each_release),
        SCRATCH_TEST(a_source_counts_by_its_content),
        SCRATCH_TEST(text_reaches_the_script_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
