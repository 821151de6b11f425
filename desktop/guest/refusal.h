/* An imported guest runs our program at a sign-in screen, a lock screen or a text console too.
 * There the program refuses most requests, and the desktop must work all the same. */
#pragma once

#include "desktop/machine/machine.h"

/* Takes a failure. Gives true if it is such a refusal, and passes on any other. */
bool hd_guest_forgive(const HdMachine *machine, GError *taken, GError **error);

/* Whether the program is present, and not at such a screen. */
HD_WAITS bool hd_guest_can_act(HdMachine *machine);
