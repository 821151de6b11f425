#include "cli/client/remote.h"

#include "cli/output.h"
#include "cli/values.h"
#include "common/id.h"

#include <stdio.h>
#include <string.h>

static const HdRemote *remote_of(const HdCall *call) {
    return hd_call_command(call)->data;
}

static bool add_option(HdCall *call, const HdOption *option, json_t *fields, GError **error) {
    g_autofree char *key = g_strdelimit(g_strdup(option->name), "-", '_');
    if (!option->value) {
        bool negated = g_str_has_prefix(key, "no_");
        json_object_set_new(fields, negated ? key + 3 : key, json_boolean(!negated));
        return true;
    }
    const char *text = hd_call_option(call, option->name, NULL);
    const char *expected = NULL;
    return json_object_set_new(fields, key, hd_value_parse(option->value, text, &expected)) == 0 ||
           hd_call_misuse(call, error, "--%s takes %s, not \"%s\"", option->name, expected, text);
}

json_t *hd_remote_options(HdCall *call, GError **error) {
    const char *defaults = remote_of(call)->defaults;
    g_autoptr(json_t) fields = json_loads(defaults ? defaults : "{}", 0, NULL);
    const HdOption *option = hd_call_command(call)->options;
    for (; option && option->name; option++) {
        if (hd_call_has(call, option->name) && !add_option(call, option, fields, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&fields);
}

bool hd_remote_set_text(HdCall *call, json_t *fields, const char *key, const char *text,
                        GError **error) {
    return json_object_set_new(fields, key, json_string(text)) == 0 ||
           hd_call_misuse(call, error, "the %s is not UTF-8", key);
}

/* As in the usage, but in lower case and without brackets. */
static char *argument_name(const HdCall *call, unsigned index) {
    g_auto(GStrv) names = g_strsplit(hd_call_command(call)->arguments, " ", -1);
    return g_strstrip(g_strdelimit(g_ascii_strdown(names[index], -1), "[]", ' '));
}

static char *build_path(const HdCall *call, HdCaller *client, GError **error) {
    g_autoptr(GString) path = g_string_new(NULL);
    for (const char *next = remote_of(call)->path; *next; next++) {
        if (*next != '{') {
            g_string_append_c(path, *next);
            continue;
        }
        unsigned index = next[1] - '0';
        next += 2;
        const char *argument = hd_call_argument(call, index);
        g_autofree char *name = argument_name(call, index);
        g_autofree char *segment = strcmp(name, "desktop") == 0
                                       ? hd_caller_find_desktop(client, argument, error)
                                       : g_strdup(argument);
        if (!segment || !hd_name_check(segment, name, error)) {
            return NULL;
        }
        g_string_append(path, segment);
    }
    return g_string_free(g_steal_pointer(&path), FALSE);
}

json_t *hd_remote_send(HdCall *call, const json_t *fields, const char *upload, const char *download,
                       GError **error) {
    return hd_remote_transfer(call, fields, (HdTransfer){.upload = upload, .download = download},
                              error);
}

json_t *hd_remote_transfer(HdCall *call, const json_t *fields, HdTransfer transfer,
                           GError **error) {
    const HdRemote *remote = remote_of(call);
    g_autoptr(HdCaller) client = hd_caller_new(call, error);
    g_autofree char *path = client ? build_path(call, client, error) : NULL;
    if (!path) {
        return NULL;
    }
    bool is_get = strcmp(remote->method, "GET") == 0;
    if (is_get && remote->columns) {
        return hd_caller_list(client, path, fields, error);
    }
    transfer.method = remote->method;
    transfer.path = path;
    if (is_get || transfer.upload || strcmp(remote->method, "DELETE") == 0) {
        transfer.query = fields;
    } else {
        transfer.body = fields;
    }
    return hd_caller_send(client, &transfer, error);
}

bool hd_remote_print(const HdCall *call, json_t *reply) {
    if (!reply) {
        return false;
    }
    const HdRemote *remote = remote_of(call);
    hd_output_reply(call, reply, remote->columns);
    json_decref(reply);
    if (remote->note && !hd_call_has(call, "json")) {
        fflush(stdout);
        fprintf(stderr, "%s\n", remote->note);
    }
    return true;
}

bool hd_remote_download(HdCall *call, const json_t *fields, const char *file, GError **error) {
    return hd_remote_report_download(call, hd_remote_send(call, fields, NULL, file, error), file);
}

bool hd_remote_report_download(const HdCall *call, json_t *reply, const char *file) {
    g_autoptr(json_t) taken = reply;
    if (taken && strcmp(file, "-") != 0) {
        hd_remote_print(call, json_pack("{s:o}", "file", hd_json_text(file, -1)));
    }
    return taken != NULL;
}

bool hd_remote_run(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields) {
        return false;
    }
    for (unsigned i = 0; hd_call_argument(call, i); i++) {
        g_autofree char *mark = g_strdup_printf("{%u}", i);
        g_autofree char *name = argument_name(call, i);
        if (!strstr(remote_of(call)->path, mark) &&
            !hd_remote_set_text(call, fields, name, hd_call_argument(call, i), error)) {
            return false;
        }
    }
    return hd_remote_print(call, hd_remote_send(call, fields, NULL, NULL, error));
}
