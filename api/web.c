#include "api/web.h"

#include <gio/gio.h>

#include "web_resources.h"

/* The pages may load their own files and talk to this service, and nothing else. No string can
 * become markup, and no other site can frame the console. A watch link may be embedded. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "              \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; "                                    \
    "require-trusted-types-for 'script'"

static const struct {
    const char *path;
    const char *file;
    const char *policy;
} pages[] = {
    {"/", "index.html", POLICY "; frame-ancestors 'none'"},
    {"/watch", "watch.html", POLICY},
};

static const struct {
    const char *ending;
    const char *type;
} asset_types[] = {
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static HD_WAITS bool send_file(HdRequest *request, const char *file, const char *type,
                               const char *policy) {
    g_autofree char *resource = g_strconcat("/hotdesk/web/", file, NULL);
    g_autoptr(GBytes) content = g_resource_lookup_data(hd_web_get_resource(), resource, 0, NULL);
    if (!content) {
        return false;
    }
    hd_request_respond(request, 200,
                       HD_FIELDS({"Content-Type", type}, {"Cache-Control", "no-cache"},
                                 {"Content-Security-Policy", policy},
                                 {"X-Content-Type-Options", "nosniff"},
                                 {"Referrer-Policy", "no-referrer"}),
                       content);
    return true;
}

HD_WAITS bool hd_web_serve(HdRequest *request, const char *path) {
    static const char assets[] = "/web/";
    if (!g_strv_contains((const char *const[]){"GET", "HEAD", NULL}, hd_request_method(request))) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        if (g_str_equal(path, pages[i].path)) {
            return send_file(request, pages[i].file, "text/html; charset=utf-8", pages[i].policy);
        }
    }
    for (size_t i = 0; g_str_has_prefix(path, assets) && i < G_N_ELEMENTS(asset_types); i++) {
        if (g_str_has_suffix(path, asset_types[i].ending)) {
            return send_file(request, path + strlen(assets), asset_types[i].type, POLICY);
        }
    }
    return false;
}
