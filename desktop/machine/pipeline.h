/* QMP commands that are sent before the earlier ones are answered. QEMU reads its monitor a byte at
 * a time, which takes longer than most commands do; it reads these while it runs those before them.
 * It runs them in order, and a failure does not hold back the next. */
#pragma once

#include "desktop/machine/machine.h"

typedef struct HdSentCommand HdSentCommand;

/* hd_machine_tell in two halves. `command` must outlive the result. */
HD_WAITS HdSentCommand *hd_pipeline_send(HdMachine *machine, const char *command,
                                         json_t *arguments);
HD_WAITS bool hd_pipeline_await(HdSentCommand *sent, GError **error);

/* QEMU runs the command even if nobody has waited for it. */
void hd_sent_command_free(HdSentCommand *sent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdSentCommand, hd_sent_command_free)
