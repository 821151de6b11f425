#include "cli/call.h"

#include "cli/config.h"
#include "cli/values.h"
#include "common/nearest.h"
#include "images/debian.h"

#include <string.h>

/* Times are later counted in microseconds, and added to dates. */
#define MAX_DAYS 36500

#define MASTER_KEY_CREDENTIAL "hotdesk.master-key"

struct HdCall {
    const HdCommand *command;
    GPtrArray *arguments;
    GPtrArray *given;   /* each option's name and then its value, as they came */
    GHashTable *values; /* by option name; "" for a switch */
    char *config_path;
    GHashTable *settings; /* the same from that file, or NULL */
    char *home;
    char *images;
    char *master_key;
    int exit_code;
};

static const struct {
    HdUses use; /* any of these; 0 if every command has it */
    HdOption option;
} shared[] = {
    {HD_USES_JSON, {"json", NULL, "Print JSON, for programs"}},
    {HD_USES_ADDRESS, {"url", "URL", "The service ($HOTDESK_URL, else the one in the home)"}},
    {HD_USES_ADDRESS, {"token", "TOKEN", "Who calls ($HOTDESK_TOKEN, else the home's admin)"}},
    {HD_USES_ADDRESS, {"ca-cert", "FILE", "Authorities to trust for https ($HOTDESK_CA_CERT)"}},
    {HD_USES_HOME,
     {"home", "DIR", "The service's data ($HOTDESK_HOME, else ~/.local/share/hotdesk)"}},
    {HD_USES_IMAGES,
     {"images", "DIR", "Images ($HOTDESK_IMAGES, else ~/.local/share/hotdesk/images)"}},
    {HD_USES_MASTER_KEY, {"master-key", "FILE", "The master key, if it is kept outside the home"}},
    {HD_USES_MIRRORS,
     {"mirror", "URL", "Debian's archive ($HOTDESK_MIRROR, else " HD_DEBIAN_MIRROR ")"}},
    {HD_USES_MIRRORS,
     {"security-mirror", "URL",
      "Its security updates ($HOTDESK_SECURITY_MIRROR, else MIRROR-security)"}},
    {HD_USES_HOME | HD_USES_IMAGES,
     {"config", "FILE", "Settings ($HOTDESK_CONFIG, else ~/.config/hotdesk/hotdesk.conf)"}},
    {0, {"help", NULL, "Show this text"}},
};

GPtrArray *hd_command_options(const HdCommand *command) {
    GPtrArray *options = g_ptr_array_new();
    for (const HdOption *option = command->options; option && option->name; option++) {
        g_ptr_array_add(options, (void *)option);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (!shared[i].use || (command->uses & shared[i].use)) {
            g_ptr_array_add(options, (void *)&shared[i].option);
        }
    }
    return options;
}

bool hd_shared_option_takes_value(const char *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (g_str_has_prefix(word, "--") && strcmp(word + 2, shared[i].option.name) == 0) {
            return shared[i].option.value != NULL;
        }
    }
    return false;
}

HdCall *hd_call_new(const HdCommand *command) {
    HdCall *call = g_new0(HdCall, 1);
    call->command = command;
    call->arguments = g_ptr_array_new();
    call->given = g_ptr_array_new();
    call->values = g_hash_table_new(g_str_hash, g_str_equal);
    return call;
}

void hd_call_free(HdCall *call) {
    g_ptr_array_unref(call->arguments);
    g_ptr_array_unref(call->given);
    g_hash_table_unref(call->values);
    g_clear_pointer(&call->settings, g_hash_table_unref);
    g_free(call->config_path);
    g_free(call->home);
    g_free(call->images);
    g_free(call->master_key);
    g_free(call);
}

static const HdOption *find_option(HdCall *call, const char *typed, GError **error) {
    g_autoptr(GPtrArray) options = hd_command_options(call->command);
    const char *name = strcmp(typed, "-h") == 0 ? "help" : typed + strspn(typed, "-");
    HdNearest nearest = {.given = name};
    for (guint i = 0; i < options->len; i++) {
        const HdOption *option = options->pdata[i];
        if (strcmp(option->name, name) == 0) {
            return option;
        }
        hd_nearest_offer_if_close(&nearest, option->name);
    }
    if (nearest.name) {
        hd_call_misuse(call, error, "there is no option %s: did you mean --%s?", typed,
                       nearest.name);
    } else {
        hd_call_misuse(call, error, "there is no option %s; if it is an argument, put -- before it",
                       typed);
    }
    return NULL;
}

/* Moves `*words` on to the last word that the option uses. */
static bool parse_option(HdCall *call, const char *const **words, GError **error) {
    const char *word = **words;
    const char *equals = strchr(word, '=');
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const HdOption *option = find_option(call, typed, error);
    if (!option) {
        return false;
    }
    if (!option->value && equals) {
        return hd_call_misuse(call, error, "%s takes no value", typed);
    }
    const char *value = "";
    if (option->value) {
        value = equals ? equals + 1 : *++*words;
        if (!value || !*value) {
            return hd_call_misuse(call, error, "%s needs a value: %s", typed, option->value);
        }
    }
    g_hash_table_insert(call->values, (void *)option->name, (void *)value);
    g_ptr_array_add(call->given, (void *)option->name);
    g_ptr_array_add(call->given, (void *)value);
    return true;
}

static bool check_count(HdCall *call, GError **error) {
    const HdCommand *command = call->command;
    const char *usage = command->arguments ? command->arguments : "";
    g_auto(GStrv) names = g_strsplit(usage, " ", -1);
    guint given = call->arguments->len;
    guint most = g_strv_length(names);
    if (given < most && names[given][0] != '[') {
        return hd_call_misuse(call, error, "%s is missing: hotdesk %s %s", names[given],
                              command->name, usage);
    }
    if (given > most && command->surplus) {
        return hd_call_misuse(call, error, "%s", command->surplus);
    }
    if (given > most && !strstr(usage, "...")) {
        return hd_call_misuse(
            call, error, "\"%s\" is one argument too many%s", hd_call_argument(call, most),
            command->verbatim_after ? ": quote the text, and put options before the desktop" : "");
    }
    return true;
}

const char *hd_call_option_or_variable(const HdCall *call, const char *name, const char *variable) {
    const char *given = g_hash_table_lookup(call->values, name);
    given = given ? given : g_getenv(variable);
    return given && *given ? given : NULL;
}

static bool read_settings(HdCall *call, GError **error) {
    if (!(call->command->uses & (HD_USES_HOME | HD_USES_IMAGES))) {
        return true;
    }
    const char *named = hd_call_option_or_variable(call, "config", "HOTDESK_CONFIG");
    call->config_path =
        named ? g_strdup(named)
              : g_build_filename(g_get_user_config_dir(), "hotdesk", "hotdesk.conf", NULL);
    if (!named && !g_file_test(call->config_path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    const HdCommand settings = {.options = hd_command_serve.options,
                                .uses = hd_command_serve.uses | HD_USES_MIRRORS};
    g_autoptr(GPtrArray) options = hd_command_options(&settings);
    call->settings = hd_config_read(call->config_path, options, error);
    return call->settings != NULL;
}

/* Other commands take only what they must agree on with the service, and the mirrors. */
static const char *setting(const HdCall *call, const char *name) {
    bool applies =
        call->command == &hd_command_serve ||
        g_strv_contains(
            HD_STRINGS("home", "images", "master-key", "accel", "mirror", "security-mirror"), name);
    return call->settings && applies ? g_hash_table_lookup(call->settings, name) : NULL;
}

const char *hd_call_setting(const HdCall *call, const char *name, const char *variable) {
    const char *given = hd_call_option_or_variable(call, name, variable);
    return given ? given : setting(call, name);
}

static char *choose_directory(const HdCall *call, const char *option, const char *variable,
                              const char *below_data) {
    const char *chosen = hd_call_setting(call, option, variable);
    return chosen ? g_canonicalize_filename(chosen, NULL)
                  : g_build_filename(g_get_user_data_dir(), below_data, NULL);
}

static char *choose_master_key(const HdCall *call) {
    const char *named = hd_call_option(call, "master-key", NULL);
    const char *credentials = g_getenv("CREDENTIALS_DIRECTORY");
    if (named || !credentials) {
        return g_strdup(named);
    }
    g_autofree char *path = g_build_filename(credentials, MASTER_KEY_CREDENTIAL, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

bool hd_call_parse(HdCall *call, const char *const *words, GError **error) {
    unsigned verbatim_after = call->command->verbatim_after;
    bool ended = false;
    for (; *words; words++) {
        const char *word = *words;
        bool at_text = verbatim_after && call->arguments->len == verbatim_after;
        if (!ended && strcmp(word, "--") == 0 && (words[1] || !at_text)) {
            ended = true;
        } else if (ended || at_text || word[0] != '-' || !word[1] || g_ascii_isdigit(word[1])) {
            ended = ended || at_text;
            g_ptr_array_add(call->arguments, (void *)word);
        } else if (!parse_option(call, &words, error)) {
            return false;
        }
    }
    if (hd_call_has(call, "help")) {
        return true;
    }
    if (!read_settings(call, error)) {
        return false;
    }
    call->home = choose_directory(call, "home", "HOTDESK_HOME", "hotdesk");
    call->images = choose_directory(call, "images", "HOTDESK_IMAGES", "hotdesk/images");
    call->master_key = choose_master_key(call);
    return check_count(call, error);
}

const HdCommand *hd_call_command(const HdCall *call) {
    return call->command;
}

const char *hd_call_argument(const HdCall *call, unsigned index) {
    return index < call->arguments->len ? call->arguments->pdata[index] : NULL;
}

const char *hd_call_option(const HdCall *call, const char *name, const char *fallback) {
    const char *value = g_hash_table_lookup(call->values, name);
    value = value ? value : setting(call, name);
    return value ? value : fallback;
}

const char *hd_call_repeated(const HdCall *call, const char *name, unsigned index) {
    for (guint i = 0; i < call->given->len; i += 2) {
        if (g_str_equal(call->given->pdata[i], name) && index-- == 0) {
            return call->given->pdata[i + 1];
        }
    }
    return NULL;
}

bool hd_call_has(const HdCall *call, const char *name) {
    return hd_call_option(call, name, NULL) != NULL;
}

bool hd_call_int(HdCall *call, const char *name, int64_t min, int64_t max, int64_t *value,
                 GError **error) {
    const char *text = hd_call_option(call, name, NULL);
    return !text || g_ascii_string_to_signed(text, 10, min, max, value, NULL) ||
           hd_call_misuse(call, error,
                          "--%s must be a whole number from %" G_GINT64_FORMAT
                          " to %" G_GINT64_FORMAT ", not \"%s\"",
                          name, min, max, text);
}

static bool read_amount(HdCall *call, const char *name, const char *kind, int64_t *value,
                        GError **error) {
    const char *text = hd_call_option(call, name, NULL);
    if (!text) {
        return true;
    }
    const char *expected = NULL;
    g_autoptr(json_t) amount = hd_value_parse(kind, text, &expected);
    *value = json_integer_value(amount);
    return amount || hd_call_misuse(call, error, "--%s takes %s, not \"%s\"", name, expected, text);
}

bool hd_call_seconds(HdCall *call, const char *name, int64_t *value, GError **error) {
    return read_amount(call, name, "SECONDS", value, error) &&
           (*value <= (int64_t)MAX_DAYS * 24 * 60 * 60 ||
            hd_call_misuse(call, error, "--%s takes %dd at most", name, MAX_DAYS));
}

bool hd_call_bytes(HdCall *call, const char *name, int64_t *value, GError **error) {
    return read_amount(call, name, "BYTES", value, error);
}

const char *hd_call_home(const HdCall *call) {
    return call->home;
}

const char *hd_call_images(const HdCall *call) {
    return call->images;
}

const char *hd_call_master_key(const HdCall *call) {
    return call->master_key;
}

bool hd_call_misuse(HdCall *call, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    call->exit_code = HD_EXIT_USAGE;
    if (call->settings && call->command == &hd_command_serve) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s (options also come from %s)", message,
                       call->config_path);
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s", message);
}

void hd_call_set_exit_code(HdCall *call, int code) {
    call->exit_code = code;
}

int hd_call_exit_code(const HdCall *call) {
    return call->exit_code;
}
