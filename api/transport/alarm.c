#include "api/transport/alarm.h"

static gboolean ring(GSource *source, GSourceFunc func, void *data) {
    g_source_set_ready_time(source, -1);
    return func(data);
}

GSource *hd_alarm_new(GSourceFunc func, void *data) {
    static const GSourceFuncs funcs = {.dispatch = ring};
    GSource *alarm = g_source_new((GSourceFuncs *)&funcs, sizeof(GSource));
    g_source_set_callback(alarm, func, data, NULL);
    g_source_attach(alarm, NULL);
    return alarm;
}

void hd_alarm_free(GSource *alarm) {
    g_source_destroy(alarm);
    g_source_unref(alarm);
}
