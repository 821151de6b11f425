#include "flows/workbook.h"

#include "common/file.h"
#include "common/json.h"
#include "desktop/host/process.h"
#include "flows/worksheet.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 65536,
    MAX_UNPACKED_BYTES = 1 << 30,
    EXIT_NOT_FOUND = 127,
};

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

typedef struct {
    int fds[2]; /* the workbook, and what it becomes */
    int log_fd;
    GError **error;
    bool ok;
} Conversion;

bool hd_workbook_is_one(GBytes *bytes) {
    static const char start[] = "PK\x03\x04";
    return g_bytes_get_size(bytes) >= strlen(start) &&
           memcmp(g_bytes_get_data(bytes, NULL), start, strlen(start)) == 0;
}

/* Reads all of a ZIP archive, which checks its checksums. `reader` may be NULL, and gets the part
 * with the cells. */
static bool unpack(int fd, HdWorksheets *reader, GError **error) {
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_format_zip_seekable(archive);
    lseek(fd, 0, SEEK_SET);
    int status = archive_read_open_fd(archive, fd, PIECE_BYTES);
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    struct archive_entry *entry = NULL;
    la_ssize_t size = 0, total = 0;
    while (status >= ARCHIVE_WARN && size == 0 &&
           (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF) {
        while (status >= ARCHIVE_WARN &&
               (size = archive_read_data(archive, piece, PIECE_BYTES)) > 0) {
            if ((total += size) > MAX_UNPACKED_BYTES) {
                return hd_fail(error, HD_ERROR_TOO_LARGE, "it unpacks to over 1 GiB: split it");
            }
            if (reader && g_strcmp0(archive_entry_pathname(entry), "content.xml") == 0 &&
                !hd_worksheets_feed(reader, piece, (size_t)size, error)) {
                return false;
            }
        }
    }
    lseek(fd, 0, SEEK_SET);
    return status == ARCHIVE_EOF ||
           hd_fail(error, HD_ERROR_DAMAGED, "it is damaged or cut short: save or copy it again");
}

/* ssconvert keeps the rows before a fault in the XML and succeeds, so only its words tell. */
static bool reports_damage(int log_fd) {
    static const char words[] = "XML-CRITICAL";
    g_autoptr(GMappedFile) log = g_mapped_file_new_from_fd(log_fd, FALSE, NULL);
    return !log || (g_mapped_file_get_length(log) > 0 &&
                    memmem(g_mapped_file_get_contents(log), g_mapped_file_get_length(log), words,
                           strlen(words)));
}

static HD_WAITS void convert(void *data) {
    Conversion *conversion = data;
    GError **error = conversion->error;
    HdProcessSpec spec = {
        HD_STRINGS("prlimit", "--data=2147483648", "--fsize=268435456", "--cpu=600", "--core=0",
                   "ssconvert", "--import-type=Gnumeric_Excel:xlsx",
                   "--export-type=Gnumeric_OpenCalc:odf", "fd://3", "fd://4"),
        conversion->fds,
        G_N_ELEMENTS(conversion->fds),
        conversion->log_fd,
        .confine = HD_CONFINE_FULLY,
        .variable = "GSETTINGS_BACKEND=memory",
        /* It does not start without its settings and a font. */
        .more_paths = HD_STRINGS("/usr/share/glib-2.0/schemas", "/etc/fonts", "/usr/share/fonts",
                                 "/usr/share/fontconfig", "/var/cache/fontconfig"),
    };
    hd_autofd int process = hd_process_start_watched(&spec, "ssconvert", error);
    if (process < 0) {
        return;
    }
    int status = -1;
    g_autofree char *how = hd_process_wait(process, &status);
    g_autofree char *words = hd_process_last_words(conversion->log_fd);
    if (status == EXIT_NOT_FOUND) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED,
                     "reading a workbook needs ssconvert: install the package gnumeric, or save "
                     "the sheet as CSV");
    } else if (status < 0) {
        hd_error_set(error, HD_ERROR_TOO_LARGE,
                     "ssconvert %s, as when it needs more than 2 GiB or 10 minutes: copy the rows "
                     "to a new workbook, or save them as CSV",
                     how);
    } else if (status > 0 || reports_damage(conversion->log_fd)) {
        const char *last_line = strrchr(words, '\n');
        hd_error_set(error, HD_ERROR_DAMAGED,
                     "it is damaged, or no .xlsx workbook: save it again. ssconvert said: %s",
                     last_line ? last_line + 1 : words);
    } else {
        conversion->ok = true;
    }
}

/* ssconvert checks no checksum, and would read a changed digit. */
static const GPtrArray *read_worksheets(GBytes *bytes, HdWorksheets *reader, GError **error) {
    hd_autofd int input = memfd_create("workbook", MFD_CLOEXEC);
    hd_autofd int output = memfd_create("converted", MFD_CLOEXEC);
    hd_autofd int log = memfd_create("output", MFD_CLOEXEC);
    if (input < 0 || output < 0 || log < 0) {
        hd_error_set_errno(error, "cannot start ssconvert");
        return NULL;
    }
    Conversion conversion = {{input, output}, log, error};
    if (hd_fd_write(input, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                    "a copy of the workbook", error) &&
        unpack(input, NULL, error)) {
        hd_task_run(convert, &conversion);
    }
    return conversion.ok && unpack(output, reader, error) ? hd_worksheets_finish(reader, error)
                                                          : NULL;
}

HdSheet *hd_workbook_read(const HdSheetOptions *options, GBytes *bytes, GError **error) {
    g_autoptr(HdWorksheets) reader = hd_worksheets_new(options->sheet);
    const GPtrArray *worksheets = read_worksheets(bytes, reader, error);
    if (!worksheets) {
        g_prefix_error(error, "%s: ", options->file_name);
        return NULL;
    }
    return hd_sheet_from_worksheets(options, worksheets, error);
}
