/* Private to this folder: a timer. */
#pragma once

#include <glib.h>

/* An attached source that calls `func` once each time its ready time is set and comes. The timers
 * of libwebsockets fire late on a GLib loop. */
GSource *hd_alarm_new(GSourceFunc func, void *data);
void hd_alarm_free(GSource *alarm);
