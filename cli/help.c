#include "cli/help.h"

#include "cli/call.h"
#include "common/nearest.h"

#include <string.h>

bool hd_command_has_noun(const HdCommand *command, const char *noun) {
    return g_str_has_prefix(command->name, noun) && command->name[strlen(noun)] == ' ';
}

/* Where each command's first word goes in the list of all. */
static const struct {
    const char *title;
    const char *const *words;
} topics[] = {
    {"The service", HD_STRINGS("serve", "router", "doctor", "capacity", "metrics", "openapi",
                               "home", "quarantine", "fleet", "worker", "machines")},
    {"Who may do what", HD_STRINGS("identity", "key", "operator", "url", "secret", "network")},
    {"Desktops", HD_STRINGS("desktop", "process", "file", "folder", "clipboard")},
    {"Snapshots and images", HD_STRINGS("snapshot", "image")},
    {"Automating", HD_STRINGS("mcp", "flow", "job", "run")},
    {"Records", HD_STRINGS("recording", "audit", "hold")},
};

static void print_commands(FILE *stream, const GPtrArray *commands, const char *first_word) {
    for (guint i = 0; i < commands->len; i++) {
        const HdCommand *command = commands->pdata[i];
        if (g_str_equal(command->name, first_word) || hd_command_has_noun(command, first_word)) {
            fprintf(stream, "  %-22s%s\n", command->name, command->summary);
        }
    }
}

void hd_help_print_list(FILE *stream, const GPtrArray *commands, const char *noun) {
    if (noun) {
        fprintf(stream, "Usage: hotdesk %s VERB [OPTIONS] [ARGUMENTS]\n\n", noun);
        print_commands(stream, commands, noun);
    } else {
        fputs("Hotdesk gives each agent a desktop that it can see, drive, snapshot and fork.\n\n"
              "Usage: hotdesk COMMAND [OPTIONS] [ARGUMENTS]\n",
              stream);
        for (size_t i = 0; i < G_N_ELEMENTS(topics); i++) {
            fprintf(stream, "\n%s:\n", topics[i].title);
            for (const char *const *word = topics[i].words; *word; word++) {
                print_commands(stream, commands, *word);
            }
        }
    }
    fputs("\nA DESKTOP is an id, an IDENTITY, or IDENTITY/NAME.\n"
          "Each command has --help, with examples.\n",
          stream);
}

void hd_help_print_command(const HdCommand *command) {
    printf("%s.\n\nUsage: hotdesk %s [OPTIONS]%s%s\n", command->summary, command->name,
           command->arguments ? " " : "", command->arguments ? command->arguments : "");
    if (command->details) {
        printf("\n%s\n", command->details);
    }
    if (command->arguments && strstr(command->arguments, "DESKTOP")) {
        puts("\nDESKTOP is an id, an IDENTITY, or IDENTITY/NAME.");
    }
    puts("\nOptions:");
    g_autoptr(GPtrArray) options = hd_command_options(command);
    for (guint i = 0; i < options->len; i++) {
        const HdOption *option = options->pdata[i];
        g_autofree char *form = g_strjoin(" ", option->name, option->value, NULL);
        printf("  --%-27s %s\n", form, option->help);
    }
    puts("\nExamples:");
    for (const char *const *example = command->examples; example && *example; example++) {
        printf("  %s\n", *example);
    }
}

char *hd_help_nearest_command(const GPtrArray *commands, const char *typed) {
    g_autofree char *first = g_strndup(typed, strcspn(typed, " "));
    g_autoptr(GStringChunk) nouns = g_string_chunk_new(256);
    HdNearest whole = {.given = typed};
    HdNearest noun = {.given = first};
    const char *same_verb = NULL;
    for (guint i = 0; i < commands->len; i++) {
        const HdCommand *command = commands->pdata[i];
        size_t noun_bytes = strcspn(command->name, " ");
        hd_nearest_offer_if_close(&whole, command->name);
        hd_nearest_offer_if_close(&noun,
                                  g_string_chunk_insert_len(nouns, command->name, noun_bytes));
        if (hd_command_has_noun(command, "desktop") &&
            strcmp(command->name + noun_bytes + 1, first) == 0) {
            same_verb = command->name;
        }
    }
    if (whole.name) {
        return g_strdup(whole.name);
    }
    return g_strdup(same_verb ? same_verb : noun.name);
}
