#include "desktop/hardware/cpu.h"

#include "tests/unit/unit.h"

static void host_clear(HdHostCpu *host) {
    json_decref(host->models);
    json_decref(host->features);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdHostCpu, host_clear)

/* It lacks the same features of every model. Both lists are NULL-terminated. */
static HdHostCpu host_new(const char *vendor, const char *const *lacks, const char *const *has) {
    HdHostCpu host = {json_array(), json_pack("{s:s}", "vendor", vendor)};
    g_autoptr(json_t) lacking = json_array();
    for (; *lacks; lacks++) {
        json_array_append_new(lacking, json_string(*lacks));
    }
    for (; *has; has++) {
        json_object_set_new(host.features, *has, json_true());
    }
    const char *const names[] = {"EPYC-v1", "Dhyana-v1", "Broadwell-v2", "Nehalem", "host"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_array_append_new(host.models,
                              json_pack("{s:s, s:b, s:O}", "name", names[i], "migration-safe",
                                        !g_str_equal(names[i], "host"), "unavailable-features",
                                        lacking));
    }
    return host;
}

static const char *const none[] = {NULL};

static HdCpu chosen_on(const HdHostCpu *host) {
    HdCpu cpu = {"qemu64"};
    assert_true(hd_cpu_fit_to(host, HD_ACCEL_KVM, &cpu, NULL));
    assert_true(hd_cpu_check_on(host, &cpu, NULL));
    return cpu;
}

static void the_model_and_the_mitigations_follow_the_vendor(void **state) {
    const char *const cases[][3] = {
        {"AuthenticAMD", "EPYC-v1", "ibpb=on,virt-ssbd=on"},
        {"HygonGenuine", "Dhyana-v1", "ibpb=on,virt-ssbd=on"},
        {"GenuineIntel", "Broadwell-v2", "spec-ctrl=on,md-clear=on"},
        {"  Shanghai  ", "Broadwell-v2", "spec-ctrl=on,md-clear=on"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(HdHostCpu) host = host_new(
            cases[i][0], none, HD_STRINGS("ibpb", "virt-ssbd", "spec-ctrl", "md-clear", "vmx"));
        HdCpu cpu = chosen_on(&host);
        assert_string_equal(cpu.vendor, cases[i][0]);
        assert_string_equal(cpu.model, cases[i][1]);
        assert_string_equal(cpu.features, cases[i][2]);
    }
}

static void a_state_moves_to_a_newer_host_and_not_to_an_older(void **state) {
    g_auto(HdHostCpu) older = host_new("GenuineIntel", HD_STRINGS("avx2", "adx", "avx2"), none);
    g_auto(HdHostCpu) newer = host_new("GenuineIntel", none, HD_STRINGS("ssbd"));
    HdCpu of_older = chosen_on(&older), of_newer = chosen_on(&newer);
    assert_string_equal(of_older.features, "avx2=off,adx=off");
    assert_true(hd_cpu_check_on(&newer, &of_older, NULL));
    GError *error = NULL;
    assert_false(hd_cpu_check_on(&older, &of_newer, &error));
    assert_error(&error, HD_ERROR_INCOMPATIBLE, "with avx2, adx, ssbd, which");
}

static void a_state_that_is_not_for_this_host_is_refused(void **state) {
    g_auto(HdHostCpu) host = host_new("AuthenticAMD", none, HD_STRINGS("svm"));
    const struct {
        HdCpu cpu;
        const char *words;
    } cases[] = {
        {{"Broadwell-v2", false, "GenuineIntel"},
         "GenuineIntel, and this host's is of AuthenticAMD"},
        {{"EPYC-v1"}, "vendor"},
        {{"EPYC-v99", false, "AuthenticAMD"}, "EPYC-v99"},
        {{"host", true, "AuthenticAMD"}, "CPU model host"},
        {{"EPYC-v1", false, "AuthenticAMD", "svm=on"}, "svm"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        assert_false(hd_cpu_check_on(&host, &cases[i].cpu, &error));
        assert_error(&error, HD_ERROR_INCOMPATIBLE, cases[i].words);
    }
}

static void a_named_model_is_given_whole_or_refused(void **state) {
    g_auto(HdHostCpu) able = host_new("GenuineIntel", none, HD_STRINGS("ssbd"));
    g_auto(HdHostCpu) unable = host_new("GenuineIntel", HD_STRINGS("popcnt"), none);
    HdCpu cpu = {"Nehalem", true};
    GError *error = NULL;
    assert_false(hd_cpu_fit_to(&unable, HD_ACCEL_KVM, &cpu, &error));
    assert_error(&error, HD_ERROR_INCOMPATIBLE, "lacks popcnt");
    assert_true(hd_cpu_fit_to(&unable, HD_ACCEL_TCG, &cpu, NULL));
    assert_true(hd_cpu_fit_to(&able, HD_ACCEL_KVM, &cpu, NULL));
    assert_string_equal(cpu.model, "Nehalem");
    assert_string_equal(cpu.features, "");
    for (HdAccel accel = HD_ACCEL_TCG; accel <= HD_ACCEL_KVM; accel++) {
        assert_false(hd_cpu_fit_to(&able, accel, &(HdCpu){"Nehalen", true}, &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, "'Nehalen'");
        assert_false(hd_cpu_fit_to(&able, accel, &(HdCpu){"host", true}, &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, "'host'");
    }
}

static void a_host_is_described_in_the_words_of_a_state(void **state) {
    g_auto(HdHostCpu) host = host_new("AuthenticAMD", HD_STRINGS("adx"), HD_STRINGS("ibpb", "svm"));
    g_autoptr(json_t) description = hd_cpu_describe_host(&host);
    g_autoptr(json_t) expected =
        json_pack("{s:s, s:[s], s:{s:[s], s:[s], s:[s], s:[s]}}", "vendor", "AuthenticAMD",
                  "offers", "ibpb=on", "models", "EPYC-v1", "adx=off", "Dhyana-v1", "adx=off",
                  "Broadwell-v2", "adx=off", "Nehalem", "adx=off");
    assert_true(json_equal(description, expected));
    assert_string_equal(chosen_on(&host).features, "adx=off,ibpb=on");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_and_the_mitigations_follow_the_vendor),
        cmocka_unit_test(a_state_moves_to_a_newer_host_and_not_to_an_older),
        cmocka_unit_test(a_state_that_is_not_for_this_host_is_refused),
        cmocka_unit_test(a_named_model_is_given_whole_or_refused),
        cmocka_unit_test(a_host_is_described_in_the_words_of_a_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
