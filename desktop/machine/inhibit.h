/* Keeping a machine paused, whatever else is under way on it. While it is inhibited, "cont" leaves
 * it paused, and calls to the programs in its guest fail at once with the given reason. */
#pragma once

#include "desktop/machine/machine.h"

/* Does not wait: the pause follows on the loop's next turn. Doing it again changes the reason. */
void hd_machine_inhibit(HdMachine *machine, const GError *reason);

/* It stays paused until the next "cont". */
void hd_machine_uninhibit(HdMachine *machine);

/* Fails with the reason if it is inhibited. */
bool hd_machine_check_uninhibited(const HdMachine *machine, GError **error);
