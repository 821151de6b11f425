/* The head of an HTTP request, and the address that its headers name. */
#include "api/address.h"
#include "api/transport/exchange.h"
#include "api/transport/proxy.h"
#include "tests/fuzz/support.h"

static void check_text(const char *text) {
    g_assert(g_utf8_validate(text, -1, NULL) && !strpbrk(text, "\r\n"));
}

static void check_request(const HdRequest *request) {
    const char *path = hd_request_path(request);
    check_text(path);
    g_assert(path[0] == '/' && !strstr(path, "//") && !strstr(path, "/../"));
    g_assert(hd_request_body_bytes(request) >= HD_UNKNOWN_LENGTH);
    for (const HdField *field = hd_request_query(request); field->name; field++) {
        check_text(field->name);
        check_text(field->value);
    }
    GError *error = NULL;
    HdAddress address;
    check_outcome(hd_address_of(NULL, request, &address, &error), &error);
    const char *origin = hd_request_header(request, "origin");
    check_outcome(hd_address_parse(origin ? origin : "", &address, &error), &error);
    g_autoptr(GPtrArray) proxies = hd_proxy_parse_list("10.0.0.0/8,::1", NULL);
    g_autofree char *client =
        hd_proxy_find_client(proxies, "::1", hd_request_header(request, "x-forwarded-for"));
    g_assert(g_hostname_is_ip_address(client));
}

void fuzz(GBytes *input) {
    size_t size = hd_head_measure(DATA_AND_SIZE(input));
    g_assert(size <= g_bytes_get_size(input));
    if (size == 0) {
        return;
    }
    HdRequest *request = hd_request_parse(g_bytes_get_data(input, NULL), size);
    if (check_outcome(!request->fault, &request->fault)) {
        check_request(request);
    }
    hd_request_free(request);
}
