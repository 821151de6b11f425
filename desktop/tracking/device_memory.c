#include "desktop/tracking/device_memory.h"

#include "desktop/hardware/command.h"
#include "desktop/machine/memory.h"
#include "desktop/machine/private.h"

#define VIDEO_BLOCK "vga.vram"
#define FLASH_BLOCK "system.flash1"

/* A line of "info mtree -f", as "00000000fd000000-00000000fdffffff (prio 1, ram): vga.vram". */
#define RANGE_PATTERN                                                                              \
    "([0-9a-f]{16})-([0-9a-f]{16}) \\(prio -?\\d+, (?:ram|romd)\\): "                              \
    "(vga\\.vram|system\\.flash1|synic-\\d{1,4}-(?:msg|event)-page)\\s"

/* QEMU tells these things only in the text of its human monitor. Empty after a failure. */
static HD_WAITS char *ask(HdMachine *machine, const char *command) {
    g_autoptr(json_t) reply = hd_machine_ask(machine, "human-monitor-command",
                                             json_pack("{s:s}", "command-line", command), -1, NULL);
    return g_strdup(json_is_string(reply) ? json_string_value(reply) : "");
}

static bool has(const GArray *blocks, const char *name) {
    for (guint i = 0; i < blocks->len; i++) {
        if (g_str_equal(g_array_index(blocks, HdDeviceMemory, i).name, name)) {
            return true;
        }
    }
    return false;
}

static size_t size_of(const char *name) {
    return g_str_equal(name, VIDEO_BLOCK)   ? (size_t)HD_VIDEO_MEMORY_MIB << 20
           : g_str_equal(name, FLASH_BLOCK) ? HD_UEFI_VARIABLES_BYTES
                                            : HD_PAGE_BYTES;
}

/* The guest decides what is mapped where. Only a whole block, which the second answer must name
 * again, is sure to give the block's own start. */
static HD_WAITS void locate(HdMachine *machine, const GMatchInfo *range) {
    g_auto(GStrv) parts = g_match_info_fetch_all(range);
    const char *first = parts[1], *last = parts[2], *name = parts[3];
    HdDeviceMemory block = {.bytes = size_of(name)};
    if (has(machine->device_memory, name) ||
        g_ascii_strtoull(last, NULL, 16) - g_ascii_strtoull(first, NULL, 16) + 1 != block.bytes) {
        return;
    }
    g_autofree char *command = g_strconcat("gpa2hva 0x", first, NULL);
    g_autofree char *answer = ask(machine, command);
    g_autofree char *label = g_strdup_printf("(%s) is 0x", name);
    const char *found = strstr(answer, label);
    if (found) {
        g_strlcpy(block.name, name, sizeof block.name);
        block.address = g_ascii_strtoull(found + strlen(label), NULL, 16);
        g_array_append_val(machine->device_memory, block);
    }
}

HD_WAITS GArray *hd_device_memory_find(HdMachine *machine) {
    if (!machine->device_memory) {
        machine->device_memory = g_array_new(FALSE, FALSE, sizeof(HdDeviceMemory));
    }
    GArray *blocks = machine->device_memory;
    const HdHardware *hardware = &machine->hardware;
    if (hardware->profile != HD_PROFILE_COMPATIBLE) {
        return g_array_copy(blocks);
    }
    bool has_flash = hardware->firmware == HD_FIRMWARE_UEFI;
    int hyper_v_pages = hardware->accel == HD_ACCEL_KVM ? 2 * hardware->cpus : 0;
    if ((int)blocks->len < 1 + has_flash + hyper_v_pages) {
        g_autofree char *map = ask(machine, "info mtree -f");
        g_autoptr(GRegex) pattern = g_regex_new(RANGE_PATTERN, 0, 0, NULL);
        g_autoptr(GMatchInfo) range = NULL;
        for (g_regex_match(pattern, map, 0, &range); g_match_info_matches(range);
             g_match_info_next(range, NULL)) {
            locate(machine, range);
        }
    }
    /* A guest that has not mapped Hyper-V's pages does not use them. */
    return has(blocks, VIDEO_BLOCK) && (!has_flash || has(blocks, FLASH_BLOCK))
               ? g_array_copy(blocks)
               : NULL;
}
