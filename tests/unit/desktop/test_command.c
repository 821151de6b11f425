/* Saved states load only on the computer that made them, so a change here can strand snapshots. */
#include "desktop/hardware/command.h"

#include "tests/unit/desktop/saved_text.h"

static void assert_command(const char *name, HdHardware hardware, bool incoming) {
    g_auto(GStrv) command = hd_command_new("mch_example", &hardware, incoming);
    g_autofree char *lines = g_strjoinv("\n", command);
    g_autoptr(GRegex) time = g_regex_new("base=[0-9T:-]{19}", 0, 0, NULL);
    g_autofree char *timeless = g_regex_replace_literal(time, lines, -1, 0, "base=NOW", 0, NULL);
    g_autofree char *text = g_strconcat(timeless, "\n", NULL);
    assert_saved(name, text);
}

static HdHardware compatible(HdAccel accel, HdFirmware firmware) {
    HdHardware hardware = hd_hardware_new(accel, 4096, 4, 64LL << 30);
    assert_true(hd_hardware_make_compatible(&hardware, firmware, "Europe/Berlin", NULL));
    return hardware;
}

static void list_1_is_as_it_was_released(void **state) {
    assert_command("tcg-boot.args", on_list_1(hd_hardware_new(HD_ACCEL_TCG, 1024, 1, 16LL << 30)),
                   false);
    assert_command("kvm-incoming.args",
                   on_list_1(hd_hardware_new(HD_ACCEL_KVM, 4096, 2, 64LL << 30)), true);
    assert_command("tcg-bios.args", on_list_1(compatible(HD_ACCEL_TCG, HD_FIRMWARE_BIOS)), false);
    assert_command("kvm-uefi.args", on_list_1(compatible(HD_ACCEL_KVM, HD_FIRMWARE_UEFI)), false);
}

static void an_emulated_machine_that_boots(void **state) {
    HdHardware hardware = hd_hardware_new(HD_ACCEL_TCG, 1024, 1, 16LL << 30);
    assert_command("2-tcg-boot.args", on_list_2(hardware), false);
    assert_command("3-tcg-boot.args", hardware, false);
}

static void a_kvm_machine_that_waits_for_a_state(void **state) {
    HdHardware hardware = hd_hardware_new(HD_ACCEL_KVM, 4096, 2, 64LL << 30);
    hardware.cpu = (HdCpu){"EPYC-v1", false, "AuthenticAMD", "sha-ni=off,ibpb=on"};
    assert_command("2-kvm-incoming.args", on_list_2(hardware), true);
}

static void an_imported_disk_under_bios_with_a_named_processor(void **state) {
    HdHardware hardware = compatible(HD_ACCEL_TCG, HD_FIRMWARE_BIOS);
    assert_true(hd_hardware_name_cpu(&hardware, "Haswell-v2", NULL));
    assert_command("2-tcg-bios.args", hardware, false);
}

static void a_disk_of_list_1_that_boots_under_uefi_and_kvm(void **state) {
    HdHardware was = on_list_1(compatible(HD_ACCEL_TCG, HD_FIRMWARE_UEFI));
    HdHardware hardware = hd_hardware_renew(&was, HD_ACCEL_KVM);
    hardware.cpu = (HdCpu){"Broadwell-v2", false, "GenuineIntel", ""};
    assert_command("2-kvm-uefi.args", hardware, false);
}

static void secure_boot_and_a_tpm_outlast_a_boot(void **state) {
    HdHardware was = compatible(HD_ACCEL_TCG, HD_FIRMWARE_UEFI);
    was.has_secure_boot = was.has_tpm = true;
    assert_command("2-tcg-secure.args", hd_hardware_renew(&was, HD_ACCEL_TCG), false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(list_1_is_as_it_was_released),
        cmocka_unit_test(an_emulated_machine_that_boots),
        cmocka_unit_test(a_kvm_machine_that_waits_for_a_state),
        cmocka_unit_test(an_imported_disk_under_bios_with_a_named_processor),
        cmocka_unit_test(a_disk_of_list_1_that_boots_under_uefi_and_kvm),
        cmocka_unit_test(secure_boot_and_a_tpm_outlast_a_boot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
