#include "api/openapi/source.h"

#include "common/yaml.h"

#include <gio/gio.h>

#include "openapi_resources.h"

#define FOLDER "/hotdesk/openapi/"

static json_t *read_file(const char *name) {
    g_autofree char *path = g_strconcat(FOLDER, name, NULL);
    g_autoptr(GBytes) text = g_resource_lookup_data(hd_openapi_get_resource(), path, 0, NULL);
    g_autoptr(GError) mistake = NULL;
    json_t *json = hd_yaml_parse_json(name, text, &mistake);
    if (!json) {
        g_error("%s", mistake->message);
    }
    return json;
}

json_t *hd_openapi_sources(void) {
    g_auto(GStrv) names = g_resource_enumerate_children(hd_openapi_get_resource(), FOLDER, 0, NULL);
    json_t *sources = json_object();
    for (char **name = names; *name; name++) {
        g_autofree char *subject = g_strndup(*name, strcspn(*name, "."));
        json_object_set_new(sources, subject, read_file(*name));
    }
    return sources;
}
