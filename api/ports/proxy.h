/* A `port` URL's `http_url`, which proxies HTTP and WebSockets to the guest. */
#pragma once

#include "api/api.h"

/* Answers a request that has a hd_request_proxied_target. */
HD_WAITS void hd_port_proxy_serve(HdApi *api, HdRequest *request);
