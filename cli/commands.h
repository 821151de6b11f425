/* Every command, and finding the one that a command line names. */
#pragma once

#include "cli/command.h"

/* Each ends with a command that has no name. */
extern const HdCommand hd_commands_action[];
extern const HdCommand hd_commands_audit[];
extern const HdCommand hd_commands_desktop[];
extern const HdCommand hd_commands_doctor[];
extern const HdCommand hd_commands_erasure[];
extern const HdCommand hd_commands_quarantine[];
extern const HdCommand hd_commands_fleet_init[];
extern const HdCommand hd_commands_flow[];
extern const HdCommand hd_commands_forward[];
extern const HdCommand hd_commands_guest[];
extern const HdCommand hd_commands_home[];
extern const HdCommand hd_commands_identity[];
extern const HdCommand hd_commands_image[];
extern const HdCommand hd_commands_image_check[];
extern const HdCommand hd_commands_job[];
extern const HdCommand hd_commands_job_run[];
extern const HdCommand hd_commands_machines[];
extern const HdCommand hd_commands_mcp[];
extern const HdCommand hd_commands_metrics[];
extern const HdCommand hd_commands_network[];
extern const HdCommand hd_commands_openapi[];
extern const HdCommand hd_commands_process[];
extern const HdCommand hd_commands_recording[];
extern const HdCommand hd_commands_secret[];
extern const HdCommand hd_commands_snapshot[];
extern const HdCommand hd_commands_url[];
extern const HdCommand hd_commands_vnc[];
extern const HdCommand hd_commands_worker[];

/* All the HdCommand. */
GPtrArray *hd_commands_list(void);

/* `words` follow the program's name, and end with NULL. Gives the exit code. */
int hd_commands_run(const char *const *words);
