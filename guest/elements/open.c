/* The operation `open`: starts a program, or the one that is meant for a URL or a file. */
#include "guest/elements/operations.h"

#include <gio/gio.h>

static void name_program(json_t *reply, const char *executable) {
    g_autofree char *name = g_path_get_basename(executable ? executable : "");
    json_object_set_new(reply, "program", json_string(name));
}

static bool open_with(GAppInfo *handler, const char *uri, json_t *reply, GError **error) {
    g_autoptr(GAppInfo) owned = handler;
    name_program(reply, g_app_info_get_executable(owned));
    return g_app_info_launch_uris(owned, &(GList){(void *)uri}, NULL, error);
}

static bool open_file(GFile *file, json_t *reply, GError **error) {
    g_autoptr(GFileInfo) info =
        g_file_query_info(file, G_FILE_ATTRIBUTE_STANDARD_CONTENT_TYPE, 0, NULL, error);
    if (!info) {
        return false;
    }
    const char *type = g_file_info_get_content_type(info);
    GAppInfo *handler = g_app_info_get_default_for_type(type, false);
    g_autofree char *uri = g_file_get_uri(file);
    return handler ? open_with(handler, uri, reply, error)
                   : hd_fail(error, "no installed program opens files of the type %s", type);
}

static void leave_session(void *data) {
    setsid();
}

static char *expand(const char *path) {
    return g_str_equal(path, "~") || g_str_has_prefix(path, "~/")
               ? g_strconcat(g_get_home_dir(), path + 1, NULL)
               : g_strdup(path);
}

static bool start(char **argv, json_t *reply, GError **error) {
    name_program(reply, argv[0]);
    return g_spawn_async(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, leave_session, NULL, NULL, error);
}

bool hd_open(const json_t *request, json_t *reply, GError **error) {
    const char *target = json_string_value(json_object_get(request, "target"));
    if (!target) {
        return hd_fail(error, "target must be a string");
    }
    const char *scheme = g_uri_peek_scheme(target);
    g_autofree char *path = expand(target);
    bool is_file = !scheme && g_file_test(path, G_FILE_TEST_EXISTS);
    if (is_file && g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) &&
        !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *program = g_canonicalize_filename(path, NULL);
        return start((char *[]){program, NULL}, reply, error);
    }
    if (is_file || g_strcmp0(scheme, "file") == 0) {
        g_autoptr(GFile) file = is_file ? g_file_new_for_path(path) : g_file_new_for_uri(target);
        return open_file(file, reply, error);
    }
    if (scheme) {
        GAppInfo *handler = g_app_info_get_default_for_uri_scheme(scheme);
        return handler ? open_with(handler, target, reply, error)
                       : hd_fail(error, "no installed program opens %.40s: URLs", scheme);
    }
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(target, NULL, &argv, error)) {
        return false;
    }
    for (char **word = argv; *word; word++) {
        g_autofree char *written = *word;
        *word = expand(written);
    }
    g_autofree char *found = g_find_program_in_path(argv[0]);
    return found ? start(argv, reply, error)
                 : hd_fail(error, "there is no file or program \"%.200s\"", target);
}
