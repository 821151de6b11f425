/* The part of `desktop create` that installs from discs. */
#pragma once

#include "cli/commands/image.h"

// clang-format off
#define HD_INSTALL_OPTIONS \
    {"iso", "FILE", "Boot this disc instead; give it again for a second disc"}, \
    {"disk-gib", "N", "The size of the empty disk to install on"}, \
    {"windows-user", "NAME", "Give Windows Setup an answer file, which signs this user in"}, \
    {"windows-locale", "LOCALE", "The language of the Windows disc; en-US by default"}, \
    HD_HARDWARE_OPTIONS
// clang-format on

/* Takes those options out of the request's `fields`. With --iso it makes an image of the discs, and
 * names that in their place. */
bool hd_install_prepare(HdCall *call, json_t *fields, GError **error);
