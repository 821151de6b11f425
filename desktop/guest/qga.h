/* Calls to the stock qemu-guest-agent. In our images it runs as the desktop's
 * user. Its answers are untrusted. */
#pragma once

#include "desktop/machine/machine.h"

/* The path for the agent, which starts at the user's home in our images and knows no "~". The
 * caller frees it. */
char *hd_qga_path(const HdMachine *machine, const char *path);

HD_WAITS bool hd_qga_set_time(HdMachine *machine, GError **error);

typedef enum {
    HD_OS_UNKNOWN,
    HD_OS_LINUX,
    HD_OS_WINDOWS,
} HdOs;

/* Unknown if the agent does not say. */
HD_WAITS HdOs hd_qga_ask_os(HdMachine *machine);

/* Whether `failure` to open a file says that it is missing. Windows says so in the language of its
 * users, so the words are compared with those for files that cannot exist. */
HD_WAITS bool hd_qga_means_missing(HdMachine *machine, const GError *failure);

/* One command; takes `arguments`, and gives the result. */
HD_WAITS json_t *hd_qga_ask(HdMachine *machine, const char *command, json_t *arguments,
                            GError **error);

/* The bytes in a base64 field of a result; none if it is absent. */
GBytes *hd_qga_decode(const json_t *result, const char *key);

/* Gives the guest's own words of a failure their code. Returns false. */
bool hd_qga_fail_with_words(GError **error, const char *words);
