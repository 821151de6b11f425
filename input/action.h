/* One type for every action, whichever dialect it was written in. */
#pragma once

#include "input/scale.h"
#include "input/selector.h"
#include "input/sink.h"

#define HD_ACTIONS_MAX 256           /* in one request */
#define HD_ACTION_TEXT_MAX 65536     /* characters of one `type` */
#define HD_ACTION_MESSAGE_MAX 4096   /* bytes of a message, a title or key names */
#define HD_ACTION_REPEAT_MAX 1000    /* of one `key` */
#define HD_ACTION_CLICKS_MAX 10      /* of one click */
#define HD_ACTION_NOTCHES_MAX 1000   /* of one `scroll`, on each axis */
#define HD_ACTION_PATH_MAX 1000      /* points of one drag */
#define HD_ACTION_DURATION_MAX_S 300 /* of `wait` and `hold_key` */
#define HD_ACTION_TIMEOUT_MAX_MS 3600000
#define HD_ACTION_TIMEOUT_DEFAULT_MS 30000
#define HD_ACTION_MATCHES_MAX 100 /* places of one text that are listed or can be chosen */
#define HD_ACTION_LANGUAGE_MAX 64 /* bytes */
#define HD_ACTION_DEFAULT_LANGUAGE "Latin"

/* input/action_table.c describes each, and says which members of HdAction its fields fill. */
typedef enum {
    HD_ACTION_MOVE,
    HD_ACTION_CLICK,
    HD_ACTION_DRAG,
    HD_ACTION_BUTTON_DOWN,
    HD_ACTION_BUTTON_UP,
    HD_ACTION_SCROLL,
    HD_ACTION_TYPE,
    HD_ACTION_KEY,
    HD_ACTION_HOLD_KEY,
    HD_ACTION_KEY_DOWN,
    HD_ACTION_KEY_UP,
    HD_ACTION_TYPE_SECRET,
    HD_ACTION_SCREENSHOT,
    HD_ACTION_ZOOM,
    HD_ACTION_CURSOR_POSITION,
    HD_ACTION_WAIT,
    HD_ACTION_WAIT_FOR_CHANGE,
    HD_ACTION_READ_TEXT,
    HD_ACTION_WAIT_FOR_TEXT,
    HD_ACTION_CLICK_TEXT,
    HD_ACTION_READ_ELEMENTS,
    HD_ACTION_WAIT_FOR_ELEMENT,
    HD_ACTION_CLICK_ELEMENT,
    HD_ACTION_OPEN,
    HD_ACTION_LIST_WINDOWS,
    HD_ACTION_FOCUS_WINDOW,
    HD_ACTION_ASK_HUMAN,
} HdActionKind;

typedef enum {
    /* It needs the right to act, waits in the queue, and gets an audit entry. */
    HD_TRAIT_ACTS = 1 << 0,
    /* Its result tells of the screen, so it is refused while that is private. */
    HD_TRAIT_SEES = 1 << 1,
    /* It is plain input: its handler is in input/performer.c, not in session/perform.c. */
    HD_TRAIT_INPUT = 1 << 2,
    /* It types the secret that `text` names, which needs a right of its own. */
    HD_TRAIT_SECRET = 1 << 3,
    /* Although it acts it destroys nothing, and MCP tells the model so. */
    HD_TRAIT_HARMLESS = 1 << 4,
    /* The screen may differ afterwards, so MCP adds a picture as it does after acting. */
    HD_TRAIT_WAITS = 1 << 5,
} HdActionTrait;

/* Points and regions are in the screen's pixels, and on the screen. The members from `text` on are
 * in the order in which hd_action_to_json writes their fields. */
typedef struct {
    HdActionKind kind;
    HdPoint *points; /* where it happens, or a drag's path; with none, where the pointer is */
    size_t point_count;
    char *keys; /* chords, as in "ctrl+a Delete"; for the pointer, keys to hold; or NULL */
    char *text;
    HdSelector selector;
    HdRegion region; /* the whole screen unless one was given */
    char *language;  /* to read in; NULL for the default */
    bool exact;      /* case and accents count */
    bool vanish;
    bool marks; /* add a picture with the elements' ids */
    int timeout_ms;
    int occurrence; /* from 1; 0 where there must be only one */
    HdPoint offset; /* from the middle of the text to the click */
    HdButton button;
    int count;              /* clicks, or repeats of `keys` */
    int scroll_x, scroll_y; /* notches to the right, and down */
    bool clear;             /* empty the field before typing */
    bool press_enter;       /* after typing */
    int64_t duration_ms;
    uint32_t window_id; /* 0 if `text` gives the window's title */
    char *caution;      /* why its model wants a person to confirm it; NULL if it does not */
} HdAction;

/* A person's key or pointer; see hd_performer_raw_key and hd_performer_raw_pointer. */
typedef struct {
    uint32_t keysym; /* 0 for the pointer */
    bool down;
    HdPoint point;
    unsigned mask;
} HdRawEvent;

/* Parses a request's `actions` (NULL for none) in `dialect` (NULL for the default). Gives an array
 * of HdAction that owns them, one for each of the caller's. An error starts with "actions[N]". */
GPtrArray *hd_actions_parse(const json_t *actions, const char *dialect, const HdScale *scale,
                            GError **error);

/* The same for one native action. Its error has no such prefix. */
HdAction *hd_action_parse(const json_t *value, const HdScale *scale, GError **error);
void hd_action_free(HdAction *action);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdAction, hd_action_free)

/* Its native name, such as "double_click". A static string. */
const char *hd_action_name(const HdAction *action);

bool hd_action_has(const HdAction *action, HdActionTrait trait);

static inline bool hd_action_acts(const HdAction *action) {
    return hd_action_has(action, HD_TRAIT_ACTS);
}

/* Its native form in the screen's pixels, which parses to the same action. This is what events,
 * the audit record and recordings keep of it, so typed text is in it. */
json_t *hd_action_to_json(const HdAction *action);
