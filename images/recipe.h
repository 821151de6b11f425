/* A recipe, merged with its bases. docs/guides/images.md describes the format. */
#pragma once

#include "desktop/hardware/hardware.h"

/* Each `place` is "FILE:LINE", for the mistakes that only show while building. */
typedef struct {
    const char *place;
    const char *text;
} HdRecipeSetting;

/* One thing to do in the image: run a command if `command` is set, else write a file. */
typedef struct {
    const char *place;
    const char *user; /* who runs the command, or owns the file */
    const char *command;
    const char *path;
    const char *content; /* or NULL, to copy the host's file `source` */
    const char *source;
    int mode;
} HdRecipeStep;

typedef struct {
    const char *command;
    const char *label;  /* of a launcher */
    const char *window; /* that a started program is waited for by; may be "" */
} HdRecipeProgram;

/* What one recipe of the chain adds to the packages of its base. */
typedef struct {
    const char *revision;
    GPtrArray *packages; /* of HdRecipeSetting */
} HdRecipeLayer;

typedef struct {
    const char *name;
    const char *release; /* Debian's code name, or NULL for the host's default */
    const char *keyboard;
    HdRecipeSetting locale;
    HdRecipeSetting time_zone;
    HdRecipeSetting cpu_model; /* whose text is NULL for the one that fits the host */
    int screen_width;
    int screen_height;
    int memory_mib;
    int cpus;
    int disk_gib;
    GPtrArray *layers; /* of HdRecipeLayer, the first base's first; never empty */
    GArray *steps;     /* of HdRecipeStep, in the order they are done */
    GArray *launchers; /* of HdRecipeProgram */
    GArray *start;     /* of HdRecipeProgram */

    GPtrArray *documents; /* these two own the text above */
    GStringChunk *strings;
} HdRecipe;

/* `reference` is a path if it holds a slash or ends in .yaml or .yml, and otherwise the name of a
 * recipe that ships in the program. Any thread may call it. */
HdRecipe *hd_recipe_load(const char *reference, GError **error);
void hd_recipe_free(HdRecipe *recipe);

/* The computer that its image runs on. */
HdHardware hd_recipe_hardware(const HdRecipe *recipe, HdAccel accel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdRecipe, hd_recipe_free)
