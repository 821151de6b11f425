/* `hotdesk flow draft`. */
#pragma once

#include "cli/command.h"

bool hd_flow_draft_command(HdCall *call, GError **error);
