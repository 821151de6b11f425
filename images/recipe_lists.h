/* The keys of a recipe that hold lists. */
#pragma once

#include "common/yaml.h"
#include "images/recipe.h"

/* Adds the lists of `document` to `recipe`, and its packages to the last layer. `directory` is
 * where its sources are looked for: NULL for a recipe that ships in the program. */
bool hd_recipe_read_lists(HdRecipe *recipe, const HdYaml *document, const char *directory,
                          GError **error);
