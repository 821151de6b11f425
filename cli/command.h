/* How a command is defined. Each lives in the file of its subject, and is listed in commands.c;
 * a new noun also gets a topic in help.c. Parsing, --help and the printing of errors follow from
 * the definition. */
#pragma once

#include "common/json.h"

typedef enum {
    HD_EXIT_OK = 0,
    HD_EXIT_FAILED = 1,
    HD_EXIT_USAGE = 2,
} HdExit;

/* {"listen", "HOST:PORT", "Where to listen"}, or {"all", NULL, "..."} for a switch. */
typedef struct {
    const char *name;
    const char *value;
    const char *help;
} HdOption;

#define HD_OPTIONS(...) ((const HdOption[]){__VA_ARGS__, {NULL, NULL, NULL}})

/* Options that many commands share. */
typedef enum {
    HD_USES_HOME = 1 << 0,       /* --home */
    HD_USES_IMAGES = 1 << 1,     /* --images */
    HD_USES_JSON = 1 << 2,       /* --json */
    HD_USES_ADDRESS = 1 << 3,    /* --url, --token and --ca-cert */
    HD_USES_MIRRORS = 1 << 4,    /* --mirror and --security-mirror */
    HD_USES_MASTER_KEY = 1 << 5, /* --master-key */
    HD_USES_SERVICE = HD_USES_HOME | HD_USES_JSON | HD_USES_ADDRESS,
} HdUses;

/* One command line, parsed. */
typedef struct HdCall HdCall;

typedef struct {
    const char *name;    /* "serve", or "desktop create" */
    const char *summary; /* one line, without a full stop */

    /* As in "DESKTOP PATH [FILE]"; NULL for none. The count is checked against it: brackets mark
     * what is optional, and "..." what repeats. */
    const char *arguments;

    /* If not 0, options end after this many arguments, so that the rest may be any text. */
    unsigned verbatim_after;

    const char *details;         /* paragraphs for --help, or NULL */
    const HdOption *options;     /* HD_OPTIONS(...), or NULL */
    HdUses uses;                 /* shared options */
    const char *const *examples; /* HD_STRINGS("hotdesk serve --listen 127.0.0.1:0") */

    /* Not run as a task. On failure the error is printed and the exit code is 1, or 2 if it came
     * from hd_call_misuse. */
    bool (*run)(HdCall *call, GError **error);

    const void *data; /* for a `run` that serves several commands */

    /* Said in place of quoting an argument too many, where that may be a password; or NULL. */
    const char *surplus;
} HdCommand;

const HdCommand *hd_call_command(const HdCall *call);

/* NULL past the last. */
const char *hd_call_argument(const HdCall *call, unsigned index);

/* The option's value from the command line, else the configuration file, else `fallback`. */
const char *hd_call_option(const HdCall *call, const char *name, const char *fallback);
bool hd_call_has(const HdCall *call, const char *name);

/* Each value of an option that may be given several times; NULL past the last. */
const char *hd_call_repeated(const HdCall *call, const char *name, unsigned index);

/* From the command line, else the environment, else NULL. An empty variable is not set. */
const char *hd_call_option_or_variable(const HdCall *call, const char *name, const char *variable);

/* From the command line, else the environment, else the configuration file, else NULL. */
const char *hd_call_setting(const HdCall *call, const char *name, const char *variable);

/* These leave `*value` alone if the option was not given. A time or a size may have a unit, as in
 * 15m or 2G, and a time is 100 years at most. */
bool hd_call_int(HdCall *call, const char *name, int64_t min, int64_t max, int64_t *value,
                 GError **error);
bool hd_call_seconds(HdCall *call, const char *name, int64_t *value, GError **error);
bool hd_call_bytes(HdCall *call, const char *name, int64_t *value, GError **error);

/* Absolute paths, from the option, else the environment, else the configuration file, else the
 * default. They may not exist. */
const char *hd_call_home(const HdCall *call);
const char *hd_call_images(const HdCall *call);

/* The file with the master key, from the option, else the configuration file, else systemd's
 * credentials; NULL if the key is to be in the home. */
const char *hd_call_master_key(const HdCall *call);

/* Fails, as hd_fail does, for a command line that is wrong. */
bool hd_call_misuse(HdCall *call, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The exit code for a `run` that succeeds, when it is not 0. */
void hd_call_set_exit_code(HdCall *call, int code);

extern const HdCommand hd_command_serve;
extern const HdCommand hd_command_router;
