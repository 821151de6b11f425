/* Where clients reach the service, which behind a proxy is not where it listens. */
#pragma once

#include "api/transport/request.h"

/* In which a router tells a worker the address that the client has called, as a URL. */
#define HD_ADDRESS_HEADER "hotdesk-address"

/* A plain value. */
typedef struct {
    bool is_secure;
    char host[272];   /* with the port, unless that is the default */
    char prefix[256]; /* empty, or as in "/hotdesk" */
} HdAddress;

bool hd_address_parse(const char *url, HdAddress *address, GError **error);

/* What a router says; else `public_address` unless that is NULL; else the request's Host header. */
bool hd_address_of(const HdAddress *public_address, const HdRequest *request, HdAddress *address,
                   GError **error);

/* The request's path, less the public prefix if a proxy has left that on. */
const char *hd_address_local_path(const HdAddress *public_address, const HdRequest *request);

/* `scheme` is "http" or "ws", and gains its "s" by itself. The caller frees the result. */
char *hd_address_url(const HdAddress *address, const char *scheme, const char *path);
