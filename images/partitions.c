#include "images/partitions.h"

#include <string.h>

enum {
    SECTOR_BYTES = HD_PARTITIONS_SECTOR_BYTES,
    MAX_WINDOWS_PARTITIONS = 16,
    BOOT_CODE_BYTES = 440,
    MBR_TABLE_OFFSET = 446,
    MBR_TYPE_NTFS = 0x07,
    MBR_TYPE_EFI_SYSTEM = 0xef,
    GPT_ENTRY_BYTES = 128,
};

/* As they lie on the disk. */
#define GPT_MAGIC "EFI PART"
#define GPT_EFI_SYSTEM "\x28\x73\x2a\xc1\x1f\xf8\xd2\x11\xba\x4b\x00\xa0\xc9\x3e\xc9\x3b"
#define GPT_BIOS_BOOT "Hah!IdontNeedEFI"
#define GPT_BASIC_DATA "\xa2\xa0\xd0\xeb\xe5\xb9\x33\x44\x87\xc0\x68\xb6\xb7\x26\x99\xc7"
#define BITLOCKER_MAGIC "-FVE-FS-" /* in place of a file system's name */

typedef struct {
    bool has_efi_system;
    bool has_bios_boot;
    uint64_t last_sector;
    int64_t windows_offsets[MAX_WINDOWS_PARTITIONS];
    guint windows_count;
} Findings;

static void note_windows(Findings *found, uint64_t first_sector) {
    if (found->windows_count < MAX_WINDOWS_PARTITIONS &&
        first_sector <= G_MAXINT64 / SECTOR_BYTES) {
        found->windows_offsets[found->windows_count++] = (int64_t)first_sector * SECTOR_BYTES;
    }
}

static uint64_t little(const guint8 *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return GUINT64_FROM_LE(number);
}

static Findings read_gpt(const guint8 *head) {
    const guint8 *header = head + SECTOR_BYTES;
    Findings found = {0};
    uint64_t at = MIN(little(header + 72, 8), HD_PARTITIONS_HEAD_BYTES) * SECTOR_BYTES;
    uint64_t step = MAX(little(header + 84, 4), GPT_ENTRY_BYTES);
    for (uint64_t left = little(header + 80, 4);
         left > 0 && at + GPT_ENTRY_BYTES <= HD_PARTITIONS_HEAD_BYTES; left--, at += step) {
        found.has_efi_system |= memcmp(head + at, GPT_EFI_SYSTEM, 16) == 0;
        found.has_bios_boot |= memcmp(head + at, GPT_BIOS_BOOT, 16) == 0;
        found.last_sector = MAX(found.last_sector, little(head + at + 40, 8));
        if (memcmp(head + at, GPT_BASIC_DATA, 16) == 0) {
            note_windows(&found, little(head + at + 32, 8));
        }
    }
    return found;
}

/* A disk that is one file system has code where the table would be, and so other flags. */
static Findings read_mbr(const guint8 *head) {
    Findings found = {0};
    for (size_t i = 0; i < 4; i++) {
        const guint8 *entry = head + MBR_TABLE_OFFSET + 16 * i;
        if ((entry[0] & 0x7f) != 0) {
            return (Findings){0};
        }
        uint64_t sectors = entry[4] ? little(entry + 12, 4) : 0;
        found.has_efi_system |= entry[4] == MBR_TYPE_EFI_SYSTEM;
        found.last_sector =
            MAX(found.last_sector, sectors ? little(entry + 8, 4) + sectors - 1 : 0);
        if (entry[4] == MBR_TYPE_NTFS) {
            note_windows(&found, little(entry + 8, 4));
        }
    }
    return found;
}

static guint8 *pad_head(GBytes *bytes) {
    guint8 *head = g_malloc0(HD_PARTITIONS_HEAD_BYTES);
    memcpy(head, g_bytes_get_data(bytes, NULL),
           MIN(g_bytes_get_size(bytes), HD_PARTITIONS_HEAD_BYTES));
    return head;
}

static Findings read_table(const guint8 *head) {
    bool is_gpt = memcmp(head + SECTOR_BYTES, GPT_MAGIC, strlen(GPT_MAGIC)) == 0;
    return is_gpt ? read_gpt(head) : read_mbr(head);
}

bool hd_partitions_read(GBytes *bytes, int64_t disk_bytes, const char *name, HdFirmware *firmware,
                        GError **error) {
    static const guint8 no_code[BOOT_CODE_BYTES];
    g_autofree guint8 *head = pad_head(bytes);
    if (head[SECTOR_BYTES - 2] != 0x55 || head[SECTOR_BYTES - 1] != 0xaa) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s has no boot sector: import a whole system disk, and not one partition "
                       "or a disk of data",
                       name);
    }
    if (memcmp(head + 4096, GPT_MAGIC, strlen(GPT_MAGIC)) == 0) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s has sectors of 4,096 bytes, and the SATA disk has only those of 512",
                       name);
    }
    Findings found = read_table(head);
    if (found.last_sector >= (uint64_t)disk_bytes / SECTOR_BYTES) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s is truncated: it ends before its last partition does. Copy it again",
                       name);
    }
    /* Installers that set up a BIOS loader often leave an EFI partition empty beside it. */
    bool boots_by_bios = found.has_bios_boot && memcmp(head, no_code, sizeof no_code) != 0;
    *firmware = found.has_efi_system && !boots_by_bios ? HD_FIRMWARE_UEFI : HD_FIRMWARE_BIOS;
    return true;
}

GArray *hd_partitions_list_windows(GBytes *bytes) {
    g_autofree guint8 *head = pad_head(bytes);
    Findings found = read_table(head);
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(int64_t)), found.windows_offsets,
                               found.windows_count);
}

bool hd_partitions_is_bitlocker(GBytes *sector) {
    const char *start = g_bytes_get_data(sector, NULL);
    return memcmp(start + 3, BITLOCKER_MAGIC, strlen(BITLOCKER_MAGIC)) == 0;
}
