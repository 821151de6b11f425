#include "flows/bundle.h"

#include "common/file.h"
#include "flows/bundle_check.h"
#include "flows/check.h"

typedef struct {
    json_t *files;
    const char *directory; /* that missing files are added from, or NULL */
} Source;

/* Of the flow that this thread is parsing. */
static _Thread_local const Source *source;

static bool add_from_disk(const char *path, size_t max_bytes, GError **error) {
    g_autofree char *whole =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(source->directory, path, NULL);
    g_autoptr(GBytes) bytes = hd_file_read(whole, max_bytes, error);
    return bytes && (json_object_set_new(source->files, path,
                                         json_stringn(g_bytes_get_data(bytes, NULL),
                                                      g_bytes_get_size(bytes))) == 0 ||
                     hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s is not UTF-8", whole));
}

static GBytes *load(const char *path, size_t max_bytes, GError **error) {
    if (source->directory && !add_from_disk(path, max_bytes, error)) {
        return NULL;
    }
    const json_t *text = json_object_get(source->files, path);
    if (!json_is_string(text)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"files\" has no text named \"%s\"", path);
        return NULL;
    }
    size_t size = json_string_length(text);
    if (size > max_bytes) {
        hd_error_set(error, HD_ERROR_TOO_LARGE, "%s has more than %zu bytes", path, max_bytes);
        return NULL;
    }
    return g_bytes_new_take(g_memdup2(json_string_value(text), size + 1), size);
}

static HdFlow *parse(const char *name, Source from, GError **error) {
    source = &from;
    g_autoptr(GBytes) bytes = load(name, HD_FLOW_MAX_BYTES, error);
    HdFlow *flow = bytes ? hd_flow_parse(name, bytes, load, error) : NULL;
    source = NULL;
    return flow;
}

HdFlow *hd_bundle_parse(const char *name, json_t *files, GError **error) {
    return parse(name, (Source){files}, error);
}

bool hd_bundle_check(const char *name, json_t *files, bool *has_rows, GError **error) {
    g_autoptr(HdFlow) flow = hd_bundle_parse(name, files, error);
    g_autoptr(GPtrArray) no_rows = hd_rows_new();
    *has_rows = flow && flow->steps[HD_SECTION_ROW];
    return flow && hd_flow_check(flow, no_rows, NULL, (HdFlowTarget){0}, error);
}

json_t *hd_bundle_gather(const char *path, GError **error) {
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(json_t) files = json_object();
    g_autoptr(HdFlow) flow = parse(name, (Source){files, directory}, error);
    return flow ? g_steal_pointer(&files) : NULL;
}
