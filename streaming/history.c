#include "streaming/history.h"

enum {
    BAR_MAX_WIDTH = 4,
    CELL_MAX_WIDTH = 24,
    CELL_MIN_HEIGHT = 8,
    CELL_MAX_HEIGHT = 64,
    UNDERSCORE_MIN_WIDTH = 4,
    UNDERSCORE_MAX_HEIGHT = 4,
    /* Where a caret crosses a glyph, a few pixels keep their colour. */
    SOLID_PERCENT = 80,
    /* A field's margin may be a shade off its text's background. */
    SHADE_TOLERANCE = 16,
    /* Changes closer than this are parts of one frame. */
    BEAT_MIN_US = 15000,
    /* Anything slower, such as a clock, must not keep a screen from settling. */
    BEAT_MAX_US = 300000,
    /* A spinner has been everywhere that it goes within this time, give or take the margin. */
    ANIMATION_TURN_US = 1000000,
    ANIMATION_MARGIN = 16,
    ANIMATION_MIN_FRAMES = 3,
};

/* Clearly taller than wide, so that a check box is not. */
static bool is_upright(HdRect box) {
    return box.width <= CELL_MAX_WIDTH && box.height >= CELL_MIN_HEIGHT &&
           box.height <= CELL_MAX_HEIGHT && box.height * 3 >= box.width * 4;
}

static bool is_underscore(HdRect box) {
    return box.width >= UNDERSCORE_MIN_WIDTH && box.width <= CELL_MAX_WIDTH &&
           box.height <= UNDERSCORE_MAX_HEIGHT;
}

typedef struct {
    bool solid;
    bool leaves_background;
    bool alters_glyph; /* ink has come or gone, and not merely changed colour */
    uint64_t hash_before;
    uint64_t hash_after;
} Survey;

static uint64_t mix(uint64_t hash, uint32_t colour) {
    return (hash + colour + 1) * 0x100000001b3U;
}

static bool are_alike(uint32_t a, uint32_t b) {
    for (int shift = 0; shift < 24; shift += 8) {
        if (abs((int)(a >> shift & 255) - (int)(b >> shift & 255)) > SHADE_TOLERANCE) {
            return false;
        }
    }
    return true;
}

/* The colour on both sides of the box, or a value that no pixel has. Asking for both sides keeps a
 * progress bar's next sliver from passing as a caret that went out. */
static uint32_t background_of(const HdFrame *frame, HdRect box) {
    const uint32_t *row = hd_frame_row(frame, box.y);
    int right = MIN(box.x + box.width, frame->width - 1);
    uint32_t colour = row[right] & HD_COLOUR_MASK;
    return box.x == 0 || are_alike(row[box.x - 1], colour) ? colour : UINT32_MAX;
}

static Survey survey_box(const HdFrame *frame, const HdPatch *patch, HdRect box) {
    Survey survey = {0};
    uint32_t background = background_of(frame, box);
    uint32_t fill = hd_frame_row(frame, box.y)[box.x] & HD_COLOUR_MASK;
    int changed = 0;
    int plain = 0;
    for (int y = box.y; y < box.y + box.height; y++) {
        const uint32_t *row = hd_frame_row(frame, y);
        for (int x = box.x; x < box.x + box.width; x++) {
            uint32_t before = row[x] & HD_COLOUR_MASK;
            uint32_t after = hd_patch_colour(patch, x, y);
            changed += before != after;
            plain += after == background;
            survey.alters_glyph |= (before == fill && !are_alike(after, background)) ||
                                   (after == background && !are_alike(before, fill));
            survey.hash_before = mix(survey.hash_before, before);
            survey.hash_after = mix(survey.hash_after, after);
        }
    }
    survey.solid = changed * 100 >= box.width * box.height * SOLID_PERCENT;
    survey.leaves_background = plain * 2 > box.width * box.height;
    return survey;
}

static size_t length_of(const HdHistory *history) {
    return MIN(history->count, HD_HISTORY_LENGTH);
}

/* The latest has the age 1. */
static const HdChange *change_at(const HdHistory *history, size_t age) {
    return &history->ring[(history->count - age) % HD_HISTORY_LENGTH];
}

static bool is_significant(const HdChange *change, HdRect region, const HdAnimations *ignored) {
    return !change->blink && hd_rect_overlaps(change->box, region) &&
           !hd_animations_cover(ignored, change->box);
}

static const HdChange *last_touching(const HdHistory *history, HdRect region) {
    for (size_t age = 1; age <= length_of(history); age++) {
        if (hd_rect_overlaps(change_at(history, age)->box, region)) {
            return change_at(history, age);
        }
    }
    return &history->forgotten;
}

const HdChange *hd_history_last_significant(const HdHistory *history, HdRect region,
                                            const HdAnimations *ignored) {
    for (size_t age = 1; age <= length_of(history); age++) {
        if (is_significant(change_at(history, age), region, ignored)) {
            return change_at(history, age);
        }
    }
    return &history->forgotten;
}

static HdRect surroundings(HdRect box) {
    return (HdRect){box.x - ANIMATION_MARGIN, box.y - ANIMATION_MARGIN,
                    box.width + 2 * ANIMATION_MARGIN, box.height + 2 * ANIMATION_MARGIN};
}

/* Whether several changes since `from_us` were about as large in the same place, and one of them
 * came after `since_us`. */
static bool recurs(const HdHistory *history, HdRect box, int64_t from_us, int64_t since_us) {
    int times = 0;
    bool goes_on = false;
    for (size_t age = 1; age <= length_of(history); age++) {
        const HdChange *other = change_at(history, age);
        if (other->time_us >= from_us && hd_rect_contains(surroundings(other->box), box)) {
            times++;
            goes_on |= other->time_us >= since_us;
        }
    }
    return goes_on && times >= ANIMATION_MIN_FRAMES;
}

HdAnimations hd_history_animations(const HdHistory *history, int64_t since_us) {
    HdAnimations found = {0};
    int64_t from_us = since_us - ANIMATION_TURN_US;
    for (size_t age = 1; age <= length_of(history); age++) {
        const HdChange *change = change_at(history, age);
        if (change->time_us < from_us || change->blink ||
            !recurs(history, change->box, from_us, since_us)) {
            continue;
        }
        size_t i = 0;
        while (i < found.count && !hd_rect_overlaps(found.boxes[i], change->box)) {
            i++;
        }
        if (i < HD_ANIMATIONS_MAX) {
            found.boxes[i] = hd_rect_union(found.boxes[i], surroundings(change->box));
            found.count = MAX(found.count, i + 1);
        }
    }
    return found;
}

/* The median of three pauses, so that one stray change or one late frame does not count. */
int64_t hd_history_beat_us(const HdHistory *history, HdRect region, const HdAnimations *ignored,
                           uint64_t after_seq) {
    int64_t pauses_us[3];
    size_t count = 0;
    int64_t later_us = 0;
    for (size_t age = 1; age <= length_of(history) && count < 3; age++) {
        const HdChange *change = change_at(history, age);
        if (change->seq <= after_seq) {
            break;
        }
        if (is_significant(change, region, ignored)) {
            if (later_us - change->time_us >= BEAT_MIN_US) {
                pauses_us[count++] = later_us - change->time_us;
            }
            later_us = change->time_us;
        }
    }
    if (count < 3) {
        return 0;
    }
    int64_t median_us =
        CLAMP(pauses_us[2], MIN(pauses_us[0], pauses_us[1]), MAX(pauses_us[0], pauses_us[1]));
    return median_us <= BEAT_MAX_US ? median_us : 0;
}

static void classify(const HdHistory *history, const HdFrame *frame, const HdPatch *patch,
                     HdChange *change) {
    HdRect box = change->box;
    if (!is_upright(box) && !is_underscore(box)) {
        return;
    }
    Survey survey = survey_box(frame, patch, box);
    if (survey.solid) {
        const HdChange *last = last_touching(history, box);
        bool is_known = hd_rect_equal(last->box, box) && last->hash_before;
        bool undoes = is_known && last->hash_before == survey.hash_after;
        bool goes_out = is_upright(box) && survey.leaves_background;
        /* A glyph shows through a block. What a bar hides is known only if it was seen. */
        bool is_edit =
            !undoes && goes_out && (box.width > BAR_MAX_WIDTH ? survey.alters_glyph : is_known);
        change->blink = undoes || (goes_out && !is_edit);
        change->hash_before = is_edit ? 0 : survey.hash_before;
    }
}

/* Keeps the most recent first, so that the oldest makes room. */
static void remember_caret(const HdHistory *history, HdFrame *frame, HdRect box) {
    size_t slot = 0;
    while (slot + 1 < HD_FRAME_MAX_CARETS && !hd_rect_equal(frame->carets[slot].box, box)) {
        slot++;
    }
    HdCaret caret = frame->carets[slot];
    if (!hd_rect_equal(caret.box, box)) {
        caret = (HdCaret){box, hd_history_last_significant(history, box, NULL)->seq};
    }
    memmove(frame->carets + 1, frame->carets, slot * sizeof caret);
    frame->carets[0] = caret;
}

static void forget_carets(HdFrame *frame, HdRect box) {
    for (size_t i = 0; i < HD_FRAME_MAX_CARETS; i++) {
        if (hd_rect_overlaps(frame->carets[i].box, box)) {
            frame->carets[i] = (HdCaret){0};
        }
    }
}

void hd_history_add(HdHistory *history, HdFrame *frame, const HdPatch *patch, HdRect box,
                    int64_t time_us) {
    HdChange change = {.time_us = time_us, .seq = frame->seq, .box = box};
    if (patch) {
        classify(history, frame, patch, &change);
    }
    if (change.blink) {
        remember_caret(history, frame, box);
    } else {
        forget_carets(frame, box);
    }
    HdChange *slot = &history->ring[history->count % HD_HISTORY_LENGTH];
    if (!slot->blink) {
        history->forgotten = *slot;
    }
    *slot = change;
    history->count++;
}
