#include "images/disk_format.h"

#include <string.h>
#include <unistd.h>

#define FLATTEN "If you trust it, make one file of it with `qemu-img convert -O qcow2 FILE NEW`"
#define CONVERT "make a qcow2 file of it with `qemu-img convert -O qcow2 FILE NEW`"
#define UNPACK "unpack it, and import the disk inside"
#define INSTALL "is an ISO image, not an installed system: use `hotdesk desktop create --iso`"
#define TRUNCATED "is truncated or damaged: copy it again"
#define VHD_MAGIC "conectix"

enum {
    SECTOR_BYTES = 512,
    HEAD_BYTES = 64 * 1024,
    QCOW2_EXTERNAL_DATA = 1 << 2,
    VMDK_DESCRIPTOR_BYTES = 20 * SECTOR_BYTES,
    VHDX_REGION_TABLE_OFFSET = 192 * 1024,
    VHDX_ENTRY_BYTES = 32,
    VHDX_HAS_PARENT = 1 << 1,
    VHD_FIXED = 2,
    VHD_DYNAMIC = 3,
    VDI_FIXED = 2, /* after the dynamic type, and before those with a parent */
};

/* As they lie in the file. */
#define VHDX_METADATA_REGION "\x06\xa2\x7c\x8b\x90\x47\x9a\x4b\xb8\xfe\x57\x5f\x05\x0f\x88\x6e"
#define VHDX_FILE_PARAMETERS "\x37\x67\xa1\xca\x36\xfa\x43\x4d\xb3\xb6\x33\xf0\xaa\x44\xe7\x6b"
#define VHDX_DISK_SIZE "\x24\x42\xa5\x2f\x1b\xcd\x76\x48\xb2\x11\x5d\xbe\xd8\x3b\xf4\xb8"

typedef struct {
    int fd;
    const char *name;
    const char *head; /* the first HEAD_BYTES */
    const char *tail; /* the last sector */
    uint64_t bytes;
} File;

typedef struct {
    size_t offset;
    const char *magic;
    const char *verdict;
} Stranger;

static const Stranger strangers[] = {
    {0x8001, "CD001", INSTALL},
    {0x8001, "BEA01", INSTALL},
    {0, "<?xml", "describes a machine, as an OVF file does: import the disk that it names"},
    {0, "LUKS\xba\xbe", "is encrypted with LUKS: decrypt it with `qemu-img convert`"},
    {0, "\x1f\x8b\x08", "is compressed with gzip: " UNPACK},
    {0, "\xfd\x37zXZ", "is compressed with xz: " UNPACK},
    {0, "\x28\xb5\x2f\xfd", "is compressed with zstd: " UNPACK},
    {0, "BZh", "is compressed with bzip2: " UNPACK},
    {0, "PK\x03\x04", "is a zip archive: " UNPACK},
    {0, "7z\xbc\xaf", "is a 7-Zip archive: " UNPACK},
    {0, "QED", "is a QED file: " CONVERT},
    {0, "COWD", "is a VMware snapshot, which stands on another file. " FLATTEN},
};

/* What lies past the end of the file reads as zeroes, and a NUL follows. */
static char *read_part(int fd, uint64_t offset, size_t size) {
    char *part = g_malloc0(size + 1);
    if (offset <= HD_DISK_MAX_BYTES && pread(fd, part, size, (off_t)offset) < 0) {
        memset(part, 0, size);
    }
    return part;
}

static uint64_t little(const char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return GUINT64_FROM_LE(number);
}

static uint64_t big(const char *bytes, size_t size) {
    return GUINT64_SWAP_LE_BE(little(bytes, size)) >> (64 - 8 * size);
}

static bool refuse(const File *file, const char *verdict, GError **error) {
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s %s", file->name, verdict);
}

static bool read_qcow2(const File *file, uint64_t *disk_bytes, GError **error) {
    uint64_t version = big(file->head + 4, 4);
    if (version == 1) {
        return refuse(file, "is a qcow file of the first version: " CONVERT, error);
    }
    if (big(file->head + 8, 8) != 0) {
        return refuse(file, "names a backing file, and may name no other file. " FLATTEN, error);
    }
    if (version > 2 && (big(file->head + 72, 8) & QCOW2_EXTERNAL_DATA)) {
        return refuse(file, "names a data file, and may name no other file. " FLATTEN, error);
    }
    *disk_bytes = big(file->head + 24, 8);
    return big(file->head + 32, 4) == 0 ||
           refuse(file, "is encrypted: decrypt it with `qemu-img convert`", error);
}

static bool has_line(const char *text, const char *pattern) {
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* With no capacity in its header, QEMU would take the file for a descriptor and follow that. It
 * looks for a parent in the second sector, wherever the header puts the descriptor. */
static bool read_vmdk(const File *file, uint64_t *disk_bytes, GError **error) {
    uint64_t sectors = little(file->head + 12, 8);
    uint64_t place = little(file->head + 28, 8);
    g_autofree char *text = read_part(file->fd, place * SECTOR_BYTES, VMDK_DESCRIPTOR_BYTES);
    if (strstr(text, "parentFileNameHint") ||
        strstr(file->head + SECTOR_BYTES, "parentFileNameHint")) {
        return refuse(file, "names a parent disk, and may name no other file. " FLATTEN, error);
    }
    if (has_line(text, "^encryption\\.")) {
        return refuse(file, "is encrypted: remove the encryption in VMware", error);
    }
    if (sectors == 0 || place == 0 ||
        !has_line(text, "^createType *= *\"(monolithicSparse|streamOptimized)\"") ||
        has_line(text, "(?s)^(RW|RDONLY|NOACCESS) .*^(RW|RDONLY|NOACCESS) ")) {
        return refuse(file, "is one part of a disk with extents in other files. " FLATTEN, error);
    }
    *disk_bytes = MIN(sectors, (uint64_t)HD_DISK_MAX_BYTES) * SECTOR_BYTES;
    return true;
}

/* Both kinds of table have entries that start with a GUID and an offset. 0 if there is none. */
static uint64_t find_entry(const char *table, size_t first, const char *guid, size_t offset_bytes) {
    for (size_t at = first; at + VHDX_ENTRY_BYTES <= HEAD_BYTES; at += VHDX_ENTRY_BYTES) {
        if (memcmp(table + at, guid, 16) == 0) {
            return little(table + at + 16, offset_bytes);
        }
    }
    return 0;
}

static uint64_t read_vhdx_item(const File *file, uint64_t metadata, const char *guid) {
    g_autofree char *items = read_part(file->fd, metadata, HEAD_BYTES);
    uint64_t offset = find_entry(items, VHDX_ENTRY_BYTES, guid, 4);
    g_autofree char *item = read_part(file->fd, metadata + offset, 8);
    return metadata && offset ? little(item, 8) : 0;
}

static bool read_vhdx(const File *file, uint64_t *disk_bytes, GError **error) {
    g_autofree char *regions = read_part(file->fd, VHDX_REGION_TABLE_OFFSET, HEAD_BYTES);
    uint64_t metadata = find_entry(regions, 16, VHDX_METADATA_REGION, 8);
    if ((read_vhdx_item(file, metadata, VHDX_FILE_PARAMETERS) >> 32) & VHDX_HAS_PARENT) {
        return refuse(file,
                      "names a parent disk, and may name no other file: merge the two in Hyper-V",
                      error);
    }
    *disk_bytes = read_vhdx_item(file, metadata, VHDX_DISK_SIZE);
    return true;
}

/* Every VHD ends in its header, and a dynamic one starts with a copy, which is what QEMU reads. */
static bool read_vhd(const File *file, uint64_t *disk_bytes, GError **error) {
    const char *header = g_str_has_prefix(file->head, VHD_MAGIC) ? file->head : file->tail;
    uint64_t type = big(header + 60, 4);
    if (type != VHD_FIXED && type != VHD_DYNAMIC) {
        return refuse(file, "names a parent disk, and may name no other file: merge the two first",
                      error);
    }
    *disk_bytes = big(header + 48, 8);
    return (g_str_has_prefix(file->tail, VHD_MAGIC) &&
            (type == VHD_DYNAMIC || *disk_bytes < file->bytes)) ||
           refuse(file, TRUNCATED, error);
}

static bool read_vdi(const File *file, uint64_t *disk_bytes, GError **error) {
    if (little(file->head + 76, 4) > VDI_FIXED) {
        return refuse(file,
                      "is a VirtualBox snapshot, which stands on another file: make one file of "
                      "them with `VBoxManage clonemedium`",
                      error);
    }
    uint64_t data_offset = little(file->head + 344, 4), block_bytes = little(file->head + 376, 4),
             blocks = little(file->head + 388, 4);
    *disk_bytes = little(file->head + 368, 8);
    return data_offset + blocks * block_bytes <= file->bytes || refuse(file, TRUNCATED, error);
}

static bool read_raw(const File *file, uint64_t *disk_bytes, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++) {
        if (g_str_has_prefix(file->head + strangers[i].offset, strangers[i].magic)) {
            return refuse(file, strangers[i].verdict, error);
        }
    }
    if (has_line(file->head, "^(# Disk DescriptorFile|createType *=)")) {
        return refuse(file,
                      "is a VMDK descriptor, which only names other files. Import the one that "
                      "ends in -flat.vmdk, if there is one. " FLATTEN,
                      error);
    }
    *disk_bytes = file->bytes;
    return *disk_bytes > 0 || refuse(file, "is empty", error);
}

static const struct {
    int offset; /* -1 for the last sector */
    const char *magic;
    const char *driver;
    bool (*read)(const File *file, uint64_t *disk_bytes, GError **error);
} formats[] = {
    {0, "QFI\xfb", "qcow2", read_qcow2},
    {0, "KDMV", "vmdk", read_vmdk},
    {0, "vhdxfile", "vhdx", read_vhdx},
    {0, VHD_MAGIC, "vpc", read_vhd},
    {64, "\x7f\x10\xda\xbe", "vdi", read_vdi},
    {-1, VHD_MAGIC, "vpc", read_vhd},
    {0, "", "raw", read_raw},
};

bool hd_disk_format_read(int fd, const char *name, HdDiskFormat *format, GError **error) {
    g_autofree char *head = read_part(fd, 0, HEAD_BYTES);
    uint64_t bytes = (uint64_t)MAX(lseek(fd, 0, SEEK_END), 0);
    g_autofree char *tail = read_part(fd, MAX(bytes, SECTOR_BYTES) - SECTOR_BYTES, SECTOR_BYTES);
    const File file = {fd, name, head, tail, bytes};
    size_t found = 0;
    while (!g_str_has_prefix(formats[found].offset < 0 ? tail : head + formats[found].offset,
                             formats[found].magic)) {
        found++;
    }
    uint64_t disk_bytes = 0;
    if (!formats[found].read(&file, &disk_bytes, error)) {
        return false;
    }
    if (disk_bytes == 0) {
        return refuse(&file, TRUNCATED, error);
    }
    if (disk_bytes > HD_DISK_MAX_BYTES) {
        return refuse(&file, "is a disk of more than 16 TiB", error);
    }
    int64_t sectors = (int64_t)(disk_bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
    *format = (HdDiskFormat){formats[found].driver, sectors * SECTOR_BYTES};
    return true;
}
