/* What `desktop exec` and the `process` commands share. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

// clang-format off
#define HD_GUEST_COMMAND_OPTIONS \
    {"timeout-ms", "N", "End it after this long"}, \
    {"cwd", "DIRECTORY", "Where to run it; the home if not given"}, \
    {"env", "NAME=VALUE", "Add a variable; may be given several times"}, \
    {"root", NULL, "Run it as root"}, \
    {"idempotency-key", "KEY", "Makes a retry run nothing twice"}
// clang-format on

/* The fields that the options give, and `argv` from all arguments but the first. */
json_t *hd_guest_command_fields(HdCall *call, GError **error);

/* Reads all of standard input, up to 4 MiB, into the field `name`. Sets none if it is empty. */
bool hd_guest_add_input(HdCall *call, json_t *fields, const char *name, bool as_base64,
                        GError **error);

/* Writes a reply's `stdout` and `stderr`, which are in base64, to ours. */
void hd_guest_pass_output(const json_t *reply);

void hd_guest_set_exit_code(HdCall *call, json_int_t code);
