/* Questions to programs over AT-SPI. Asking never waits, so many can be under way at once. Taking
 * an answer waits until the deadline at most, and gives 0 or nothing if there is none. What is
 * taken is borrowed until hd_bus_end.
 *
 * libatspi waits for each answer before it asks the next, and subscribes to events, which would
 * make every program report every change. So only its constants are used. */
#pragma once

#include "guest/elements/box.h"

#include <atspi/atspi-constants.h>
#include <dbus/dbus.h>

#define HD_ATSPI(interface) "org.a11y.atspi." interface
#define HD_ATSPI_ROOT "/org/a11y/atspi/accessible/root"
#define HD_STATE(name) (UINT64_C(1) << ATSPI_STATE_##name)

typedef struct HdBus HdBus;
typedef struct HdProgram HdProgram;

/* A question that has been sent. 0 is one that was not, and has no answer. */
typedef dbus_uint32_t HdAsked;

HdBus *hd_bus_new(void);

/* These enclose the work on one request. The first connects if need be. */
bool hd_bus_begin(HdBus *bus, int64_t timeout_ms, GError **error);
void hd_bus_end(HdBus *bus);

/* Whether an answer was given up on since hd_bus_begin. */
bool hd_bus_has_missed(const HdBus *bus);

/* Asks which programs there are now. False if that has been done since hd_bus_begin. */
bool hd_bus_look_for_programs(HdBus *bus);

/* The HdProgram of each known program that the process has: most often one, or none. */
GPtrArray *hd_bus_programs(HdBus *bus, uint32_t pid);

/* Its name on the bus. */
const char *hd_program_name(const HdProgram *program);

/* The arguments are as for dbus_message_append_args. `path` may be NULL. */
HdAsked hd_ask(HdProgram *program, const char *path, const char *interface, const char *method,
               int first_type, ...);
HdAsked hd_ask_property(HdProgram *program, const char *path, const char *interface,
                        const char *name);
HdAsked hd_ask_box(HdProgram *program, const char *path);
HdAsked hd_ask_box_from(HdProgram *program, const char *path, uint32_t origin);
HdAsked hd_ask_contains(HdProgram *program, const char *path, int x, int y);
HdAsked hd_ask_child_at(HdProgram *program, const char *path, int x, int y);
HdAsked hd_ask_cell(HdProgram *program, const char *table, int row, int column); /* -1: headers */

static inline HdAsked hd_ask_about(HdProgram *program, const char *path, const char *method) {
    return hd_ask(program, path, HD_ATSPI("Accessible"), method, DBUS_TYPE_INVALID);
}

static inline HdAsked hd_ask_name(HdProgram *program, const char *path) {
    return hd_ask_property(program, path, HD_ATSPI("Accessible"), "Name");
}

bool hd_take_boolean(HdProgram *program, HdAsked asked);
int hd_take_integer(HdProgram *program, HdAsked asked);
bool hd_take_real(HdProgram *program, HdAsked asked, double *value);
const char *hd_take_text(HdProgram *program, HdAsked asked); /* never NULL */
uint64_t hd_take_states(HdProgram *program, HdAsked asked);
HdBox hd_take_box(HdProgram *program, HdAsked asked);
const char *hd_take_object(HdProgram *program, HdAsked asked); /* its path, or NULL */
GPtrArray *hd_take_objects(HdProgram *program, HdAsked asked);

/* The first object that an answer to GetRelationSet relates in this way, or NULL. */
const char *hd_take_related(HdProgram *program, HdAsked asked, AtspiRelationType relation);
