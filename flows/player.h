/* Playing steps on a desktop. Every call blocks. */
#pragma once

#include "flows/remote.h"

/* What a spreadsheet's cell can hold. */
#define HD_FLOW_MAX_READ_CHARACTERS 32767

typedef enum {
    HD_ENDING_NONE,
    HD_ENDING_REJECTED,
    HD_ENDING_TAKEN_OVER, /* a person who was asked took control */
    HD_ENDING_FOUND,      /* by `settle` */
    HD_ENDING_ABSENT,
} HdEnding;

/* For one section, once. */
typedef struct {
    const HdFlow *flow;
    const HdFlowRemote *remote;
    const char *files_directory;
    HdScope scope;       /* what is read goes to `read`, or without that to `run_read` */
    const json_t *lines; /* of the row */

    /* Told of each step before it is sent, with what it will do, and may forbid that. */
    bool (*announce)(const HdStep *step, const json_t *action, void *data, GError **error);
    void *announce_data;

    /* The outcome. */
    bool has_acted;
    bool has_saved;      /* a step with `saves` may have run */
    bool has_stray_keys; /* a value's line break or tab was pressed, which can save a form too */
    HdEnding ending;     /* why the steps ended early, without an error */
    char *reason;        /* for a rejection */
} HdPlayer;

/* An error starts with the place of its step. A field with other text is HD_ERROR_CONFLICT. */
bool hd_player_play(HdPlayer *player, const GPtrArray *steps, GError **error);
void hd_player_clear(HdPlayer *player);

/* reading.c. Plays a step that takes something out of the desktop, and keeps that. */
bool hd_player_read(HdPlayer *player, const HdStep *step, json_t *action, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdPlayer, hd_player_clear)
