/* A command for the guest, as the bodies of `exec` and of a new process give it. */
#pragma once

#include "api/route.h"
#include "desktop/guest/exec.h"
#include "desktop/guest/files.h"

#define HD_COMMAND_MAX_TIMEOUT_MS (24 * 60 * 60 * 1000)
#define HD_COMMAND_MAX_WORD_BYTES (128 * 1024 - 1) /* Linux's own limit */

#define HD_OPERATION_ROOT HD_OPERATION("running as root", ROOT, ANYONE)

// clang-format off
#define HD_COMMAND_FIELDS \
    {"argv", HD_TYPE_OTHER, HD_IS_AUDITED_LAST, \
     "A program and its arguments. No shell is involved.", .check = hd_command_check_arguments, \
     .schema = HD_JSON({"type": "array", "items": {"type": "string"}, \
                        "minItems": 1, "maxItems": 4096})}, \
    {"command", HD_TYPE_TEXT, HD_IS_AUDITED_LAST, \
     "In place of `argv`: a line for the guest's shell, which is sh, or cmd on Windows.", \
     .max = HD_COMMAND_MAX_WORD_BYTES}, \
    {"cwd", HD_TYPE_TEXT, HD_IS_AUDITED, \
     "The directory to run it in. A relative one starts at the home.", \
     .max = HD_FILE_PATH_MAX_BYTES}, \
    {"env", HD_TYPE_OTHER, .about = "Environment variables to add.", \
     .check = hd_command_check_variables, \
     .schema = HD_JSON({"type": "object", "additionalProperties": {"type": "string"}})}, \
    {"stdin", HD_TYPE_TEXT, .about = "Its standard input, of 4 MiB at most.", \
     .cap = (int64_t)HD_BODY_MAX_BYTES}, \
    {"root", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Run it as root. That takes the permission `root`."}
// clang-format on

bool hd_command_check_arguments(const json_t *body, const char *name, GError **error);
bool hd_command_check_variables(const json_t *body, const char *name, GError **error);

/* An HdExec that owns its `argv` and `input`, and borrows the rest from the body. */
typedef HdExec HdAskedCommand;
void hd_asked_command_clear(HdAskedCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdAskedCommand, hd_asked_command_clear)

/* Reads those fields, `base64` and `timeout_ms`, and authorises `root`. */
bool hd_command_read(HdContext *context, HdAskedCommand *command, GError **error);

/* Reads a field of input, as `base64` says. Leaves `*input` NULL if it is absent. */
bool hd_command_read_input(const HdContext *context, const char *name, GBytes **input,
                           GError **error);

/* For a route's `on_start`. */
void hd_command_audit(const HdContext *context, json_t *details);

json_t *hd_command_output_to_json(GBytes *output, bool base64);
