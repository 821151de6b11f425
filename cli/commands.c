#include "cli/commands.h"

#include "cli/call.h"
#include "cli/help.h"
#include "cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

GPtrArray *hd_commands_list(void) {
    static const HdCommand *const subjects[] = {
        hd_commands_doctor,    hd_commands_metrics,  hd_commands_openapi, hd_commands_home,
        hd_commands_identity,  hd_commands_url,      hd_commands_secret,  hd_commands_network,
        hd_commands_desktop,   hd_commands_action,   hd_commands_guest,   hd_commands_vnc,
        hd_commands_forward,   hd_commands_snapshot, hd_commands_image,   hd_commands_image_check,
        hd_commands_mcp,       hd_commands_flow,     hd_commands_job,     hd_commands_job_run,
        hd_commands_recording, hd_commands_audit,    hd_commands_erasure, hd_commands_quarantine,
        hd_commands_process,   hd_commands_machines, hd_commands_worker,  hd_commands_fleet_init,
    };
    GPtrArray *commands = g_ptr_array_new();
    g_ptr_array_add(commands, (void *)&hd_command_serve);
    g_ptr_array_add(commands, (void *)&hd_command_router);
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
        for (const HdCommand *command = subjects[i]; command->name; command++) {
            g_ptr_array_add(commands, (void *)command);
        }
    }
    return commands;
}

static const HdCommand *find(const GPtrArray *commands, const char *name) {
    for (guint i = 0; i < commands->len; i++) {
        const HdCommand *command = commands->pdata[i];
        if (strcmp(command->name, name) == 0) {
            return command;
        }
    }
    return NULL;
}

static bool is_noun(const GPtrArray *commands, const char *word) {
    for (guint i = 0; i < commands->len; i++) {
        if (hd_command_has_noun(commands->pdata[i], word)) {
            return true;
        }
    }
    return false;
}

/* Takes the next word that is not an option. Shared options may come before a command's name. */
static const char *take_name_word(GPtrArray *words) {
    for (guint i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        if (word[0] != '-') {
            return g_ptr_array_remove_index(words, i);
        }
        i += hd_shared_option_takes_value(word);
    }
    return NULL;
}

static bool has_word(GPtrArray *words, const char *word) {
    return g_ptr_array_find_with_equal_func(words, word, g_str_equal, NULL);
}

static int refuse(const GPtrArray *commands, const char *name) {
    g_autofree char *nearest = hd_help_nearest_command(commands, name);
    g_autofree char *shown = hd_output_clean(name);
    fprintf(stderr, "hotdesk: there is no command \"%s\"\n", shown);
    if (nearest) {
        fprintf(stderr, "Did you mean \"hotdesk %s\"?\n", nearest);
    }
    fputs("See \"hotdesk --help\".\n", stderr);
    return HD_EXIT_USAGE;
}

static int run(const HdCommand *command, const char *const *words) {
    g_autoptr(HdCall) call = hd_call_new(command);
    g_autoptr(GError) error = NULL;
    bool ok = hd_call_parse(call, words, &error);
    if (ok && hd_call_has(call, "help")) {
        hd_help_print_command(command);
    } else if (ok) {
        ok = command->run(call, &error);
    }
    if (ok && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        ok = hd_fail_errno(&error, "cannot write the output");
    }
    int code = hd_call_exit_code(call);
    if (ok) {
        return code;
    }
    hd_output_error(error);
    if (code != HD_EXIT_USAGE) {
        return HD_EXIT_FAILED;
    }
    fprintf(stderr, "See \"hotdesk %s --help\".\n", command->name);
    return code;
}

int hd_commands_run(const char *const *words) {
    g_autoptr(GPtrArray) commands = hd_commands_list();
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (const char *const *word = words; *word; word++) {
        bool is_help = word == words && strcmp(*word, "help") == 0;
        g_ptr_array_add(rest, (void *)(is_help ? "--help" : *word));
    }
    const char *first = take_name_word(rest);
    if (!first && has_word(rest, "--version")) {
        puts("hotdesk " HD_VERSION);
        return HD_EXIT_OK;
    }
    const HdCommand *command = first ? find(commands, first) : NULL;
    if (!command) {
        const char *verb = take_name_word(rest);
        if (!first || (!verb && is_noun(commands, first))) {
            bool asked = has_word(rest, "--help") || has_word(rest, "-h");
            hd_help_print_list(asked ? stdout : stderr, commands, first);
            return asked ? HD_EXIT_OK : HD_EXIT_USAGE;
        }
        g_autofree char *name = g_strjoin(" ", first, verb, NULL);
        command = find(commands, name);
        if (!command) {
            return refuse(commands, name);
        }
    }
    g_ptr_array_add(rest, NULL);
    return run(command, (const char *const *)rest->pdata);
}
