/* Everything that goes into an image: the builder's scripts, Hotdesk's own files, and the recipe
 * as a script. The version and the keys of the cache are digests of it. Both functions
 * block, and any thread may call them. */
#pragma once

#include "images/recipe.h"

/* One installation of packages, on top of the one before. */
typedef struct {
    char *key;
    GPtrArray *packages; /* of HdRecipeSetting, borrowed from the recipe */
} HdPlanLayer;

typedef struct {
    char *version;
    char *compiler_key; /* of the compiler and headers for the guest's programs */
    char *programs_key; /* of those programs, compiled */
    GPtrArray *layers;  /* of HdPlanLayer; never empty */
    GPtrArray *files;   /* private */
} HdPlan;

/* `suite` is Debian's code name, as "bookworm". `recipe` must outlive the plan. */
HdPlan *hd_plan_new(const HdRecipe *recipe, const char *suite, GError **error);
void hd_plan_free(HdPlan *plan);

/* Writes builder/, guest/, plan/ and system/ into `directory`. Fails if a source of the recipe has
 * changed since the version was worked out. */
bool hd_plan_write(const HdPlan *plan, const char *directory, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPlan, hd_plan_free)
