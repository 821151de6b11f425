/* Commands that are one call to the service. Their definition says all that the call needs:
 *
 * - In the path, {N} stands for argument N. Every other argument is a field, named as in the usage
 *   but in lower case. A DESKTOP argument is first turned into its id.
 * - Each of the command's own options is a field, with "_" for "-", of the type that its value's
 *   name says: N, BYTES (2G), SECONDS (90, 15m, 2h, 7d), LIST (a,b), LABELS (a=1,b=2), WxH, else
 * text. A switch is true, and --no-NAME makes NAME false.
 * - Fields go in the query of a GET or an upload, and otherwise in the body. */
#pragma once

#include "cli/client/client.h"

typedef struct {
    const char *method;
    const char *path;
    const char *const *columns; /* for a reply that is a list; a GET then follows its pages */
    const char *defaults;       /* fields, as a JSON object, or NULL */
    const char *note;           /* for people, on standard error after success, or NULL */
} HdRemote;

/* The rest of the definition of a command that hd_remote_run serves. */
#define HD_REMOTE(...) HD_REMOTE_WITH(hd_remote_run, __VA_ARGS__)

/* The same, with a `run` of its own that uses the functions below. */
#define HD_REMOTE_WITH(function, ...)                                                              \
    .uses = HD_USES_SERVICE, .run = (function), .data = &(const HdRemote) {                        \
        __VA_ARGS__                                                                                \
    }

/* Makes the call and prints its reply. */
bool hd_remote_run(HdCall *call, GError **error);

/* The fields that the options and the defaults give. */
json_t *hd_remote_options(HdCall *call, GError **error);

/* Makes the call with exactly these fields. `upload` and `download` are as in HdTransfer. */
json_t *hd_remote_send(HdCall *call, const json_t *fields, const char *upload, const char *download,
                       GError **error);

/* The same, where `transfer` gives all but the method, the path and the fields. */
json_t *hd_remote_transfer(HdCall *call, const json_t *fields, HdTransfer transfer, GError **error);

/* Makes the call, streams its reply to `file`, and says so unless that is "-". */
bool hd_remote_download(HdCall *call, const json_t *fields, const char *file, GError **error);

/* The last part of that. Takes the reply, and is false if it is NULL. */
bool hd_remote_report_download(const HdCall *call, json_t *reply, const char *file);

/* Prints the reply and the note, and frees the reply. False if it is NULL. */
bool hd_remote_print(const HdCall *call, json_t *reply);

/* Sets a field to a word of the command line, which fails if that is not UTF-8. */
bool hd_remote_set_text(HdCall *call, json_t *fields, const char *key, const char *text,
                        GError **error);
