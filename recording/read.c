/* Reading a recording: its steps and their pictures. */
#include "recording/private.h"

enum {
    PAGE_MAX_BYTES = 8 * 1024 * 1024
};

/* A step that is resting gets its `after` within a bounded time; one that still runs may not. */
static HD_WAITS void await_rest(HdRecorder *recorder, const HdRecording *recording, int64_t index) {
    HdTrack *track = g_hash_table_lookup(recorder->tracks, recording->desktop_id.text);
    if (!track) {
        return;
    }
    g_rc_box_acquire(track);
    hd_track_finish_input(track);
    index = index == HD_NO_STEP ? track->next_step - 1 : index;
    int64_t deadline_us = hd_deadline_after_ms(2 * HD_REST_TIMEOUT_MS);
    while (track->lacks_after == index && track->resting_since_us &&
           hd_condition_wait(&track->rested, deadline_us)) {
    }
    hd_track_unref(track);
}

HD_WAITS HdWalk hd_walk_begin(HdRecorder *recorder, const HdRecording *recording, int64_t from,
                              bool rests) {
    if (rests) {
        await_rest(recorder, recording, HD_NO_STEP);
    }
    hd_recorder_flush(recorder, recording->desktop_id.text);
    HdRecording present = {0};
    hd_index_find(recorder->database, recording->id.text, &present);
    return (HdWalk){recorder, recording->id, from, present.next_step};
}

void hd_walk_clear(HdWalk *walk) {
    g_clear_pointer(&walk->reader, hd_part_reader_free);
    g_clear_error(&walk->damage);
    g_clear_pointer(&walk->gap, json_decref);
}

static void scan(void *data) {
    HdWalk *walk = data;
    hd_part_reader_scan(walk->reader, walk->part.extent.bytes, &walk->damage);
}

static HD_WAITS bool enter_part(HdWalk *walk, GError **error) {
    hd_walk_clear(walk);
    walk->position = 0;
    HdLock *held = hd_lock_acquire(&walk->recorder->disk);
    if (hd_index_find_part(walk->recorder->database, walk->id.text, walk->next, &walk->part)) {
        walk->reader = hd_part_open(walk->recorder, &walk->part, error);
    }
    hd_lock_release(held);
    if (walk->reader) {
        hd_task_offload(scan, walk);
    }
    return walk->reader != NULL;
}

/* Stands for the rest of the part, of which not even the times are known. */
static json_t *pass_damage(HdWalk *walk) {
    int64_t next = walk->part.extent.next_step;
    walk->gap =
        json_pack("{s:I, s:n, s:s, s:n, s:n, s:b, s:o, s:{s:i, s:i}, s:{s:I}, s:b}", "index",
                  (json_int_t)walk->next, "time", "kind", "damaged", "actor", "action", "ok", false,
                  "error", hd_json_error(walk->damage), "screen", "width", 0, "height", 0,
                  "details", "steps", (json_int_t)(next - walk->next), "pictures", false);
    walk->next = next;
    return walk->gap;
}

HD_WAITS json_t *hd_walk_next(HdWalk *walk, GError **error) {
    while (walk->next < walk->end && (walk->reader || enter_part(walk, error))) {
        json_t *step = json_array_get(hd_part_reader_steps(walk->reader), walk->position++);
        if (step && hd_step_index(step) >= walk->next) {
            walk->next = hd_step_index(step) + 1;
            return step;
        }
        if (!step && walk->damage && walk->skips_damage &&
            walk->next < walk->part.extent.next_step) {
            return pass_damage(walk);
        }
        if (!step && walk->damage && !walk->skips_damage) {
            hd_error_set(error, walk->damage->code,
                         "%s; steps from %" G_GINT64_FORMAT " on are in other parts, and "
                         "\"cursor\" may be that number",
                         walk->damage->message, walk->part.extent.next_step);
            return NULL;
        }
        if (!step) {
            walk->next = MAX(walk->next, walk->part.extent.next_step);
            hd_walk_clear(walk);
        }
    }
    return NULL;
}

HdFrame *hd_walk_picture(const HdWalk *walk, int64_t index, HdWhen when, bool *is_damaged,
                         GError **error) {
    g_autoptr(GError) failure = NULL;
    HdFrame *frame = hd_part_reader_picture(walk->reader, index, when, &failure);
    if (walk->skips_damage && hd_error_is(failure, HD_ERROR_DAMAGED)) {
        *is_damaged = true;
    } else if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return frame;
}

static char *fold_case(const char *text) {
    g_autofree char *folded = g_utf8_casefold(text, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_NFC);
}

/* Times and ids are left out: they would match almost any digit or letter. */
static bool mentions(const json_t *value, const char *folded_search) {
    if (json_is_string(value)) {
        g_autofree char *folded = fold_case(json_string_value(value));
        return strstr(folded, folded_search) != NULL;
    }
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member) {
        bool is_text = !g_strv_contains(HD_STRINGS("time", "since", "id"), key) &&
                       !g_str_has_suffix(key, "_at") && !g_str_has_suffix(key, "_id");
        if (is_text && mentions(member, folded_search)) {
            return true;
        }
    }
    return false;
}

HD_WAITS json_t *hd_recording_steps(HdRecorder *recorder, HdId reader_id,
                                    const HdRecording *recording, HdStepFilter filter,
                                    GError **error) {
    g_auto(HdTicket) ticket = {0};
    hd_fair_queue_wait(&recorder->readers, reader_id, &ticket, NULL, NULL);
    g_auto(HdWalk) walk = hd_walk_begin(recorder, recording, filter.from, false);
    walk.skips_damage = filter.skips_damage;
    g_autofree char *search = filter.search ? fold_case(filter.search) : NULL;
    g_autoptr(json_t) items = json_array();
    g_autoptr(GError) failure = NULL;
    size_t bytes = 0;
    json_t *step;
    while ((step = hd_walk_next(&walk, &failure))) {
        if (search && !mentions(step, search)) {
            continue;
        }
        if (json_array_size(items) == (size_t)filter.limit || bytes > PAGE_MAX_BYTES) {
            break;
        }
        bytes += json_dumpb(step, NULL, 0, JSON_COMPACT);
        json_array_append(items, step);
    }
    if (failure && json_array_size(items) == 0) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    json_t *next = step || failure
                       ? json_sprintf("%lld", step ? hd_step_index(step) : (json_int_t)walk.next)
                       : json_null();
    return json_pack("{s:O, s:o}", "items", items, "next", next);
}

typedef struct {
    HdPartReader *reader;
    int64_t index;
    HdWhen when;
    const HdPictureOptions *options;
    GBytes *picture;
    GError *failure;
} Drawing;

static void draw(void *data) {
    Drawing *drawing = data;
    g_autoptr(HdFrame) frame =
        hd_part_reader_picture(drawing->reader, drawing->index, drawing->when, &drawing->failure);
    drawing->picture = frame ? hd_picture_encode(frame, drawing->options, &drawing->failure) : NULL;
}

HD_WAITS GBytes *hd_recording_picture(HdRecorder *recorder, HdId reader_id,
                                      const HdRecording *recording, int64_t index, HdWhen when,
                                      const HdPictureOptions *options, GError **error) {
    if (when == HD_AFTER) {
        await_rest(recorder, recording, index);
    }
    g_auto(HdTicket) ticket = {0};
    hd_fair_queue_wait(&recorder->readers, reader_id, &ticket, NULL, NULL);
    g_auto(HdWalk) walk = hd_walk_begin(recorder, recording, index, false);
    Drawing drawing = {.index = index, .when = when, .options = options};
    const json_t *step = hd_walk_next(&walk, &drawing.failure);
    bool exists = step && hd_step_index(step) == index;
    if (exists) {
        drawing.reader = walk.reader;
        hd_task_offload(draw, &drawing);
    }
    if (drawing.failure) {
        g_propagate_error(error, drawing.failure);
    } else if (!exists) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "the recording has no step %" G_GINT64_FORMAT
                     ": it is yet to come, has expired, or was lost",
                     index);
    } else if (!drawing.picture) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "step %" G_GINT64_FORMAT " has no picture from %s it: %s", index,
                     when == HD_AFTER ? "after" : "before",
                     json_is_true(json_object_get(step, "pictures"))
                         ? "it is still running, or the picture could not be stored"
                         : "only steps with \"pictures\" have them");
    }
    return drawing.picture;
}
