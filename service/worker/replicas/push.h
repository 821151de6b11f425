/* Giving an image to a fleet, which needs no worker. */
#pragma once

#include "fleet/store/store.h"
#include "images/image.h"

/* Puts the build for one accelerator in the store under its template's id, unless it is there. */
HD_WAITS bool hd_push_build(HdStore *store, const HdImage *image, HdAccel accel,
                            const char *template_id, GError **error);

/* Puts each of the version's builds there, and makes them the ones that new desktops get. */
HD_WAITS bool hd_push_image(HdFleet *fleet, const HdImage *image, GError **error);
