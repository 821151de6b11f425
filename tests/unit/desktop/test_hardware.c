#include "desktop/hardware/cpu.h"

#include "tests/unit/unit.h"

#define RELEASED                                                                                   \
    "{\"accel\":\"kvm\",\"machine_type\":\"pc-i440fx-7.2\",\"cpu_model\":\"Westmere\","            \
    "\"devices_version\":1,\"memory_mib\":1024,\"cpus\":1,\"disk_bytes\":17179869184}"

static HdHardware fitted(void) {
    HdHardware hardware = hd_hardware_new(HD_ACCEL_KVM, 1024, 1, 1 << 30);
    hardware.cpu = (HdCpu){"Opteron_G3-v1", true, "AuthenticAMD", "sse4.1=off,ibpb=on"};
    hardware.idle_ppm = 1234;
    return hardware;
}

/* For this list, hd_cpu_check does not wait. */
static HD_WAITS_UNCHECKED void list_1_is_read_written_and_accepted_as_released(void **state) {
    g_autoptr(json_t) json = json_loads(RELEASED, 0, NULL);
    HdHardware hardware;
    assert_true(hd_hardware_from_json(json, &hardware, NULL));
    g_autoptr(json_t) again = hd_hardware_to_json(&hardware);
    assert_true(json_equal(json, again));
    assert_true(hd_hardware_check(&hardware, HD_ACCEL_KVM, NULL));
    assert_true(hd_cpu_check(&hardware, NULL));

    HdHardware booted = hd_hardware_renew(&hardware, HD_ACCEL_KVM);
    assert_int_equal(booted.devices_version, HD_DEVICES_VERSION);
    assert_false(booted.cpu.is_named);
}

static void list_2_keeps_its_processor_and_idle_level(void **state) {
    HdHardware hardware = fitted(), read;
    g_autoptr(json_t) json = hd_hardware_to_json(&hardware);
    assert_true(hd_hardware_from_json(json, &read, NULL));
    assert_memory_equal(&read.cpu, &hardware.cpu, sizeof read.cpu);
    assert_int_equal(read.idle_ppm, 1234);
}

static void a_boot_keeps_a_named_model_and_forgets_the_host(void **state) {
    HdHardware was = fitted();
    assert_true(hd_hardware_make_compatible(&was, HD_FIRMWARE_BIOS, "UTC", NULL));
    HdHardware booted = hd_hardware_renew(&was, HD_ACCEL_KVM);
    assert_memory_equal(&booted.cpu, (&(HdCpu){"Opteron_G3-v1", true}), sizeof booted.cpu);
    assert_int_equal(booted.idle_ppm, 1234);
    assert_int_equal(hd_hardware_renew(&was, HD_ACCEL_TCG).idle_ppm, 0);
}

static void a_later_list_is_refused(void **state) {
    HdHardware hardware = fitted();
    hardware.devices_version = HD_DEVICES_VERSION + 1;
    GError *error = NULL;
    assert_false(hd_hardware_check(&hardware, HD_ACCEL_KVM, &error));
    assert_error(&error, HD_ERROR_INCOMPATIBLE, "device list 4");
}

static void a_name_cannot_carry_options(void **state) {
    const char *const names[] = {"",     "EPYC,pmu=on", "-S",
                                 "a b",  "a\n",         "<a/>",
                                 "\xff", "a=on",        "a234567890123456789012345678901x"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        HdHardware hardware = fitted();
        GError *error = NULL;
        assert_false(hd_hardware_name_cpu(&hardware, names[i], &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, "not the name of a CPU model");
    }
}

static void a_description_cannot_carry_options(void **state) {
    const char *const cases[][2] = {
        {"cpu_model", "\"EPYC,pmu=on\""},
        {"cpu_features", "\"level=99\""},
        {"cpu_features", "\"a=on,\""},
        {"cpu_features", "\"a=on,,b=off\""},
        {"cpu_features", "\"a=on\\n\""},
        {"cpu_features", "\"a=offb=off\""},
        {"cpu_features", "1"},
        {"cpu_vendor", "\"AuthenticAMD+\""},
        {"cpu_vendor", "\"\\u001b[2J\""},
        {"cpu_named", "\"yes\""},
        {"idle_ppm", "-1"},
        {"idle_ppm", "1000001"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HdHardware hardware = fitted();
        g_autoptr(json_t) json = hd_hardware_to_json(&hardware);
        assert_int_equal(
            json_object_set_new(json, cases[i][0], json_loads(cases[i][1], JSON_DECODE_ANY, NULL)),
            0);
        GError *error = NULL;
        assert_false(hd_hardware_from_json(json, &hardware, &error));
        assert_error(&error, HD_ERROR_DAMAGED, "hardware");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(list_1_is_read_written_and_accepted_as_released),
        cmocka_unit_test(list_2_keeps_its_processor_and_idle_level),
        cmocka_unit_test(a_boot_keeps_a_named_model_and_forgets_the_host),
        cmocka_unit_test(a_later_list_is_refused),
        cmocka_unit_test(a_name_cannot_carry_options),
        cmocka_unit_test(a_description_cannot_carry_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
