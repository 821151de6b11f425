#include "recording/format.h"

#include "common/file.h"
#include "recording/delta.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

typedef struct {
    int64_t index;
    HdWhen when;
    int64_t offset;
    uint32_t bytes;
} Picture;

struct HdPartReader {
    HdPartAddress address;
    int fd;
    GError *open_failure;
    int64_t end;
    bool is_torn;
    HdPartExtent extent; /* of what has been scanned */
    json_t *steps;
    GArray *pictures;
    guint applied; /* how many of them `frame` has */
    HdFrame *frame;
};

HdPartReader *hd_part_reader_new(const HdPartAddress *address) {
    HdPartReader *reader = g_new(HdPartReader, 1);
    *reader =
        (HdPartReader){*address, .extent.next_step = address->first_step, .steps = json_array(),
                       .pictures = g_array_new(FALSE, FALSE, sizeof(Picture))};
    reader->address.path = NULL;
    reader->fd = hd_file_open(address->path, O_RDONLY, &reader->open_failure);
    return reader;
}

void hd_part_reader_free(HdPartReader *reader) {
    hd_fd_close(&reader->fd);
    hd_cipher_key_wipe(&reader->address.key);
    g_clear_error(&reader->open_failure);
    json_decref(reader->steps);
    g_array_unref(reader->pictures);
    g_clear_pointer(&reader->frame, hd_frame_unref);
    g_free(reader);
}

static bool fail_damaged(const HdPartReader *reader, int64_t offset, const char *why,
                         GError **error) {
    g_autofree char *place = hd_part_context(&reader->address, offset);
    return hd_fail(error, HD_ERROR_DAMAGED, "the recording is damaged at %s: %s", place, why);
}

static bool reaches(HdPartReader *reader, int64_t offset, int64_t size, GError **error) {
    reader->is_torn = offset + size > reader->end;
    return !reader->is_torn || fail_damaged(reader, offset, "the file ends early", error);
}

static bool read_at(HdPartReader *reader, void *data, size_t size, int64_t offset, GError **error) {
    return reaches(reader, offset, (int64_t)size, error) &&
           hd_fd_read_at(reader->fd, data, size, offset, reader->address.recording_id.text, error);
}

static GBytes *read_sealed(HdPartReader *reader, int64_t offset, size_t size, GError **error) {
    void *data = g_malloc(size);
    g_autoptr(GBytes) sealed = g_bytes_new_take(data, size);
    if (!read_at(reader, data, size, offset, error)) {
        return NULL;
    }
    g_autofree char *context = hd_part_context(&reader->address, offset);
    GBytes *plain = hd_vault_open(&reader->address.key, context, sealed, NULL);
    if (!plain) {
        fail_damaged(reader, offset, "it cannot be decrypted", error);
    }
    return plain;
}

static void amend(HdPartReader *reader, json_t *fields) {
    for (size_t i = json_array_size(reader->steps); i-- > 0;) {
        json_t *step = json_array_get(reader->steps, i);
        if (hd_step_index(step) == hd_step_index(fields)) {
            json_object_update(step, fields);
            return;
        }
    }
}

static bool scan_entry(HdPartReader *reader, GError **error) {
    int64_t offset = reader->extent.bytes;
    HdEntryHead head;
    if (!read_at(reader, &head, sizeof head, offset, error)) {
        return false;
    }
    if (head.check != hd_entry_check(head.json_bytes, head.picture_bytes)) {
        return fail_damaged(reader, offset, "an entry's length is wrong", error);
    }
    offset += sizeof head;
    g_autoptr(GBytes) text =
        reaches(reader, offset, (int64_t)head.json_bytes + head.picture_bytes, error)
            ? read_sealed(reader, offset, head.json_bytes, error)
            : NULL;
    g_autoptr(json_t) fields =
        text ? hd_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), error) : NULL;
    if (!fields) {
        return false;
    }
    bool begins_step = json_object_get(fields, "kind") != NULL;
    Picture picture = {hd_step_index(fields), begins_step ? HD_BEFORE : HD_AFTER,
                       offset + head.json_bytes, head.picture_bytes};
    g_array_append_vals(reader->pictures, &picture, picture.bytes > 0);
    reader->extent.bytes = picture.offset + picture.bytes;
    if (begins_step) {
        json_object_set_new(fields, "pictures", json_boolean(picture.bytes > 0));
        json_array_append(reader->steps, fields);
        reader->extent.steps++;
        reader->extent.next_step = picture.index + 1;
    } else {
        amend(reader, fields);
    }
    return true;
}

bool hd_part_reader_scan(HdPartReader *reader, int64_t bytes, GError **error) {
    if (reader->open_failure) {
        return fail_damaged(reader, 0, reader->open_failure->message, error);
    }
    reader->end = MIN(bytes, lseek(reader->fd, 0, SEEK_END));
    char magic[HD_PART_MAGIC_BYTES];
    if (!read_at(reader, magic, sizeof magic, 0, error)) {
        return false;
    }
    if (memcmp(magic, HD_PART_MAGIC, sizeof magic) != 0) {
        return fail_damaged(reader, 0, "it is no recording, or is from a later Hotdesk", error);
    }
    reader->extent.bytes = sizeof magic;
    while (reader->extent.bytes < bytes) {
        if (!scan_entry(reader, error)) {
            return false;
        }
    }
    return true;
}

HdPartExtent hd_part_reader_recover(HdPartReader *reader, HdPartExtent known) {
    hd_part_reader_scan(reader, INT64_MAX, NULL);
    return reader->is_torn || reader->extent.bytes >= known.bytes ? reader->extent : known;
}

json_t *hd_part_reader_steps(const HdPartReader *reader) {
    return reader->steps;
}

static bool apply_next(HdPartReader *reader, GError **error) {
    const Picture *picture = &g_array_index(reader->pictures, Picture, reader->applied);
    g_autoptr(GBytes) packed = read_sealed(reader, picture->offset, picture->bytes, error);
    if (!packed) {
        return false;
    }
    size_t packed_size;
    const void *data = g_bytes_get_data(packed, &packed_size);
    unsigned long long size = ZSTD_getFrameContentSize(data, packed_size);
    g_autofree void *delta = size <= HD_FRAME_DELTA_MAX_BYTES ? g_malloc(size + 1) : NULL;
    HdFrame *frame = delta && ZSTD_decompress(delta, size, data, packed_size) == size
                         ? hd_frame_delta_apply(reader->frame, delta, size, NULL)
                         : NULL;
    if (!frame) {
        return fail_damaged(reader, picture->offset, "a picture is malformed", error);
    }
    g_clear_pointer(&reader->frame, hd_frame_unref);
    reader->frame = frame;
    reader->applied++;
    return true;
}

HdFrame *hd_part_reader_picture(HdPartReader *reader, int64_t index, HdWhen when, GError **error) {
    guint needed = 0;
    for (guint i = 0; i < reader->pictures->len; i++) {
        const Picture *picture = &g_array_index(reader->pictures, Picture, i);
        needed = picture->index == index && picture->when == when ? i + 1 : needed;
    }
    if (needed == 0) {
        return NULL;
    }
    if (needed < reader->applied) {
        reader->applied = 0;
        g_clear_pointer(&reader->frame, hd_frame_unref);
    }
    while (reader->applied < needed) {
        if (!apply_next(reader, error)) {
            return NULL;
        }
    }
    return hd_frame_ref(reader->frame);
}
