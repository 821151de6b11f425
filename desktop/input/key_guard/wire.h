/* What the service tells hotdesk-keys, over a socket that keeps messages apart.
 *
 * A message is a machine's id on a line, and then the QMP commands that release all that is held
 * down in that machine, one a line. The service's connection to that monitor travels with it. It
 * replaces the last message about the machine; the id alone says that nothing is held. */
#pragma once

#define HD_KEY_GUARD_FD 3
#define HD_KEY_GUARD_MAX_BYTES 65536

/* The id of each command. Its reply is known by that one character. */
#define HD_KEY_GUARD_COMMAND_ID "~"
