#pragma once

/* Tells the service manager, if there is one, that requests are being answered. */
void hd_systemd_say_ready(void);
