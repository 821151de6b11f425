/* Keeping a machine paused, whatever else is under way on it. While it is held, "cont" leaves it
 * paused, and calls to the programs in its guest fail at once with the hold's reason. */
#pragma once

#include "desktop/machine.h"

/* Does not wait: the pause follows on the loop's next turn. Holding it again changes the reason. */
void hd_machine_hold(HdMachine *machine, const GError *reason);

/* It stays paused until the next "cont". */
void hd_machine_let_go(HdMachine *machine);

/* Fails with the reason if it is held. */
bool hd_machine_check_hold(const HdMachine *machine, GError **error);
