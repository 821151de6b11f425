/* Opening WebSockets, on the default GLib main context. Loop thread only. */
#pragma once

#include "api/transport/server.h"

typedef struct HdDialer HdDialer;

/* It lasts until the process exits. `ca_path` names authorities to trust, or is NULL. */
HdDialer *hd_dialer_new(const char *ca_path, GError **error);

/* Opens a ws or wss URL, within 30 s, checking the certificate. Only after success are the handlers
 * called, and `opened` has been by then. */
HD_WAITS bool hd_dialer_open(HdDialer *dialer, const char *url, const HdUpgrade *upgrade,
                             GError **error);
