/* A part of a recording: one file, which starts with a key frame and needs no other part
 * (docs/internals/storage.md has the format). These block; any one thread at a time may use an
 * object. */
#pragma once

#include "common/id.h"
#include "common/json.h"
#include "identity/vault.h"
#include "streaming/frame.h"

/* Which part, and how to open it. */
typedef struct {
    const char *path;
    HdId recording_id;
    int64_t first_step;
    HdCipherKey key;
} HdPartAddress;

typedef struct {
    int64_t bytes;
    int64_t steps;
    int64_t next_step; /* the index after its last step's */
} HdPartExtent;

typedef enum {
    HD_BEFORE,
    HD_AFTER,
} HdWhen;

/* A step as it begins, or fields that are added to it later. */
typedef struct {
    int64_t index;
    bool begins_step;
    char *json;     /* an object with `index`, and with `kind` if it begins the step */
    HdFrame *frame; /* its `before` if it begins the step, else its `after`; may be NULL */
} HdPartEntry;

static inline json_int_t hd_step_index(const json_t *step) {
    return json_integer_value(json_object_get(step, "index"));
}

typedef struct HdPartWriter HdPartWriter;

/* Touches no file yet. */
HdPartWriter *hd_part_writer_new(const HdPartAddress *address);
void hd_part_writer_free(HdPartWriter *writer);

/* On failure the part is as it was. */
bool hd_part_writer_append(HdPartWriter *writer, const HdPartEntry *entry, GError **error);

/* Gives up the descriptor until the next entry. */
void hd_part_writer_rest(HdPartWriter *writer);

HdPartExtent hd_part_writer_extent(const HdPartWriter *writer);

/* How full it is, by its steps, its bytes after the key frame, or the work of seeking: 1 is full.
 */
double hd_part_writer_fullness(const HdPartWriter *writer, int64_t full_bytes);

typedef struct HdPartReader HdPartReader;

/* Opens the file, which may then be removed. */
HdPartReader *hd_part_reader_new(const HdPartAddress *address);
void hd_part_reader_free(HdPartReader *reader);

/* Reads the steps in the first `bytes`, once. After a failure, those before it can still be had. */
bool hd_part_reader_scan(HdPartReader *reader, int64_t bytes, GError **error);

/* The same for a part that was being written when the service died, of which `known` was noted.
 * Gives what the part holds without its torn tail; damage stays in, for a reader to report. */
HdPartExtent hd_part_reader_recover(HdPartReader *reader, HdPartExtent known);

/* Borrowed: an array of steps as the API shows them. */
json_t *hd_part_reader_steps(const HdPartReader *reader);

/* Gives NULL with no error if there is no such picture. Going forward is cheap. */
HdFrame *hd_part_reader_picture(HdPartReader *reader, int64_t index, HdWhen when, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPartWriter, hd_part_writer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPartReader, hd_part_reader_free)
