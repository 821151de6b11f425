#include "desktop/guest/files.h"

#include "common/file.h"
#include "desktop/guest/data.h"
#include "desktop/guest/exec.h"
#include "desktop/guest/qga.h"
#include "desktop/machine/private.h"

#include <unistd.h>

/* Each upload under way has a note in its machine's directory. */
#define NOTE_PREFIX "upload.v1."

enum {
    COMMAND_TIMEOUT_MS = 60000,
    COMMAND_OUTPUT_BYTES = 1000,
    NOTE_MAX_BYTES = 65536,
};

/* The agent makes new files world-writable, and a rename would pass over a read-only file and
 * replace a link. */
static const char replace_script[] =
    "if [ -L \"$2\" ]; then set -- \"$1\" \"$(readlink -m -- \"$2\")\"; fi\n"
    "if [ ! -e \"$2\" ]; then chmod 644 -- \"$1\"\n"
    "elif [ ! -f \"$2\" ]; then echo \"$2 is not a regular file\" >&2; exit 1\n"
    "elif [ ! -w \"$2\" ]; then echo \"$2: Permission denied\" >&2; exit 1\n"
    "else chmod --reference=\"$2\" -- \"$1\"\n"
    "fi && exec mv -fT -- \"$1\" \"$2\"";

struct HdGuestFile {
    HdMachine *machine;
    bool is_raw; /* open in hotdesk-data, and not in the agent */
    json_t *handle;
    char *path;
    char *draft_path; /* while a draft exists */
    char *note_path;  /* of an upload */
};

static HdGuestFile *file_new(HdMachine *machine, const char *path) {
    HdGuestFile *file = g_new(HdGuestFile, 1);
    *file = (HdGuestFile){hd_machine_ref(machine), hd_data_is_running(machine),
                          .path = path ? hd_qga_path(machine, path) : NULL};
    return file;
}

/* The two programs take the same fields. */
static HD_WAITS json_t *ask(const HdGuestFile *file, const char *operation, json_t *fields,
                            GError **error) {
    g_autofree char *command = g_strconcat("guest-file-", operation, NULL);
    return file->is_raw ? hd_data_ask(file->machine, operation, fields, COMMAND_TIMEOUT_MS, error)
                        : hd_qga_ask(file->machine, command, fields, error);
}

static HD_WAITS bool open_handle(HdGuestFile *file, const char *path, const char *mode,
                                 GError **error) {
    GError *failure = NULL;
    g_autoptr(json_t) result =
        ask(file, "open", json_pack("{s:s, s:s}", "path", path, "mode", mode), &failure);
    if (hd_error_is(failure, HD_ERROR_GUEST_REFUSED) && !file->is_raw &&
        file->machine->hardware.profile == HD_PROFILE_COMPATIBLE &&
        hd_qga_means_missing(file->machine, failure)) {
        failure->code = HD_ERROR_NOT_FOUND;
    }
    if (!result) {
        g_propagate_error(error, failure);
        return false;
    }
    const json_t *handle = file->is_raw ? json_object_get(result, "handle") : result;
    file->handle = json_integer(json_integer_value(handle));
    return true;
}

HD_WAITS HdGuestFile *hd_guest_file_open(HdMachine *machine, const char *path, GError **error) {
    g_autoptr(HdGuestFile) file = file_new(machine, path);
    return open_handle(file, file->path, "rb", error) ? g_steal_pointer(&file) : NULL;
}

HD_WAITS bool hd_guest_file_seek(HdGuestFile *file, int64_t offset, GError **error) {
    g_autoptr(json_t) result = ask(file, "seek",
                                   json_pack("{s:O, s:I, s:s}", "handle", file->handle, "offset",
                                             (json_int_t)offset, "whence", "set"),
                                   error);
    return result != NULL;
}

HD_WAITS GBytes *hd_guest_file_read(HdGuestFile *file, GError **error) {
    g_autoptr(json_t) result =
        ask(file, "read",
            json_pack("{s:O, s:i}", "handle", file->handle, "count", HD_DATA_PIECE_BYTES), error);
    return !result        ? NULL
           : file->is_raw ? hd_data_payload(result)
                          : hd_qga_decode(result, "buf-b64");
}

/* An upload goes on without its note, as when the host's disk is full. */
static void write_note(const HdGuestFile *file) {
    g_autoptr(json_t) note = json_pack("{s:s*, s:O*, s:b}", "draft", file->draft_path, "handle",
                                       file->handle, "raw", file->is_raw);
    g_autofree char *text = note ? hd_json_dump(note) : g_strdup("");
    g_file_set_contents_full(file->note_path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

HD_WAITS HdGuestFile *hd_guest_file_create(HdMachine *machine, const char *path, GError **error) {
    g_autoptr(HdGuestFile) file = file_new(machine, path);
    g_autofree char *directory = g_path_get_dirname(file->path);
    HdId id = hd_id_new("put");
    g_autofree char *note_name = g_strconcat(NOTE_PREFIX, id.text, NULL);
    file->note_path = g_build_filename(machine->directory, note_name, NULL);
    /* The agent cannot rename, and a system that we did not build may have no shell to do it. */
    if (hd_machine_hardware(machine)->profile != HD_PROFILE_COMPATIBLE) {
        file->draft_path = g_strdup_printf("%s/.%s", directory, id.text);
    }
    write_note(file);
    if (!open_handle(file, file->draft_path ? file->draft_path : file->path, "wb", error)) {
        if (file->draft_path) {
            g_prefix_error(error, "cannot write in %s: ", directory);
        }
        g_clear_pointer(&file->draft_path, g_free);
        return NULL;
    }
    write_note(file);
    return g_steal_pointer(&file);
}

static HD_WAITS bool write_piece(HdGuestFile *file, const char *data, size_t size, GError **error) {
    g_autofree char *encoded = file->is_raw ? NULL : g_base64_encode((const guchar *)data, size);
    json_t *content = file->is_raw ? json_stringn_nocheck(data, size) : json_string(encoded);
    g_autoptr(json_t) result = ask(file, "write",
                                   json_pack("{s:O, s:o}", "handle", file->handle,
                                             file->is_raw ? "payload" : "buf-b64", content),
                                   error);
    return result &&
           (json_integer_value(json_object_get(result, "count")) == (json_int_t)size ||
            hd_fail(error, HD_ERROR_GUEST_REFUSED, "the guest wrote only part of %s", file->path));
}

HD_WAITS bool hd_guest_file_write(HdGuestFile *file, const void *data, size_t size,
                                  GError **error) {
    bool ok = true;
    for (size_t done = 0; ok && done < size; done += HD_DATA_PIECE_BYTES) {
        ok = write_piece(file, (const char *)data + done, MIN(size - done, HD_DATA_PIECE_BYTES),
                         error);
    }
    return ok;
}

static HD_WAITS bool close_handle(HdGuestFile *file, GError **error) {
    g_autoptr(json_t) result =
        ask(file, "close", json_pack("{s:o}", "handle", g_steal_pointer(&file->handle)), error);
    return result != NULL;
}

static HD_WAITS bool run(HdGuestFile *file, const char *const *argv, GError **error) {
    HdExec exec = {argv, false, COMMAND_TIMEOUT_MS, COMMAND_OUTPUT_BYTES};
    g_auto(HdExecResult) result = {0};
    if (!hd_guest_exec(file->machine, &exec, &result, error)) {
        return false;
    }
    size_t size = 0;
    const char *text = g_bytes_get_data(result.err, &size);
    g_autofree char *words = g_strndup(size ? text : "", MIN(size, COMMAND_OUTPUT_BYTES));
    return result.exit_code == 0 ||
           hd_fail(error, HD_ERROR_GUEST_REFUSED, "the guest says: %s", g_strstrip(words));
}

HD_WAITS bool hd_guest_file_commit(HdGuestFile *file, GError **error) {
    if (!close_handle(file, error) ||
        (file->draft_path &&
         !run(file, HD_STRINGS("sh", "-c", replace_script, "sh", file->draft_path, file->path),
              error))) {
        return false;
    }
    g_clear_pointer(&file->draft_path, g_free);
    return true;
}

HD_WAITS void hd_guest_file_sweep(HdMachine *machine) {
    if (machine->is_swept) {
        return;
    }
    machine->is_swept = true;
    g_auto(GStrv) names = hd_directory_list(machine->directory);
    for (char **name = names; *name; name++) {
        if (!g_str_has_prefix(*name, NOTE_PREFIX)) {
            continue;
        }
        g_autoptr(HdGuestFile) file = file_new(machine, NULL);
        file->note_path = g_build_filename(machine->directory, *name, NULL);
        g_autoptr(GBytes) text = hd_file_read(file->note_path, NOTE_MAX_BYTES, NULL);
        g_autoptr(json_t) note =
            text ? hd_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL) : NULL;
        file->is_raw = json_is_true(json_object_get(note, "raw"));
        file->handle = json_incref(json_object_get(note, "handle"));
        file->draft_path = g_strdup(json_string_value(json_object_get(note, "draft")));
    }
}

HD_WAITS void hd_guest_file_free(HdGuestFile *file) {
    if (file->handle) {
        close_handle(file, NULL);
    }
    if (file->draft_path) {
        run(file, HD_STRINGS("rm", "-f", "--", file->draft_path), NULL);
    }
    if (file->note_path) {
        unlink(file->note_path);
    }
    hd_machine_unref(file->machine);
    g_free(file->note_path);
    g_free(file->path);
    g_free(file->draft_path);
    g_free(file);
}
