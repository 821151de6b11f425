#include "guest/elements/bus.h"

#include "guest/elements/link.h"

#include <string.h>

/* A program that says nothing for this long counts as hung, so that the others get their turn.
 * One that is at work has half of the request's time. */
#define PATIENCE_MS 3000
#define MAX_COORDINATE 1000000
#define NULL_PATH "/org/a11y/atspi/null"

struct HdProgram {
    HdBus *bus;
    char *name;
    uint32_t pid;
    HdLink *link; /* the bus's, or its own; NULL until it has been asked which */
    bool is_hung;
    bool is_gone;
};

struct HdBus {
    HdLink *link;
    GPtrArray *programs;
    int64_t timeout_ms, deadline_us;
    bool has_missed;
    bool has_listed; /* the programs, for this request */
};

static void program_free(void *data) {
    HdProgram *program = data;
    if (program->link && program->link != program->bus->link) {
        hd_link_free(program->link);
    }
    g_free(program->name);
    g_free(program);
}

HdAsked hd_ask(HdProgram *program, const char *path, const char *interface, const char *method,
               int first_type, ...) {
    if (!path || program->is_hung) {
        return 0;
    }
    va_list arguments;
    va_start(arguments, first_type);
    HdAsked asked = hd_link_call(program->link, &(HdCall){program->name, path, interface, method},
                                 first_type, arguments);
    va_end(arguments);
    return asked;
}

HdAsked hd_ask_property(HdProgram *program, const char *path, const char *interface,
                        const char *name) {
    return hd_ask(program, path, DBUS_INTERFACE_PROPERTIES, "Get", DBUS_TYPE_STRING, &interface,
                  DBUS_TYPE_STRING, &name, DBUS_TYPE_INVALID);
}

HdAsked hd_ask_box_from(HdProgram *program, const char *path, uint32_t origin) {
    return hd_ask(program, path, HD_ATSPI("Component"), "GetExtents", DBUS_TYPE_UINT32, &origin,
                  DBUS_TYPE_INVALID);
}

HdAsked hd_ask_box(HdProgram *program, const char *path) {
    return hd_ask_box_from(program, path, ATSPI_COORD_TYPE_SCREEN);
}

HdAsked hd_ask_contains(HdProgram *program, const char *path, int x, int y) {
    dbus_uint32_t origin = ATSPI_COORD_TYPE_SCREEN;
    return hd_ask(program, path, HD_ATSPI("Component"), "Contains", DBUS_TYPE_INT32, &x,
                  DBUS_TYPE_INT32, &y, DBUS_TYPE_UINT32, &origin, DBUS_TYPE_INVALID);
}

HdAsked hd_ask_child_at(HdProgram *program, const char *path, int x, int y) {
    dbus_uint32_t origin = ATSPI_COORD_TYPE_SCREEN;
    return hd_ask(program, path, HD_ATSPI("Component"), "GetAccessibleAtPoint", DBUS_TYPE_INT32, &x,
                  DBUS_TYPE_INT32, &y, DBUS_TYPE_UINT32, &origin, DBUS_TYPE_INVALID);
}

HdAsked hd_ask_cell(HdProgram *program, const char *table, int row, int column) {
    return row < 0 ? hd_ask(program, table, HD_ATSPI("Table"), "GetColumnHeader", DBUS_TYPE_INT32,
                            &column, DBUS_TYPE_INVALID)
                   : hd_ask(program, table, HD_ATSPI("Table"), "GetAccessibleAt", DBUS_TYPE_INT32,
                            &row, DBUS_TYPE_INT32, &column, DBUS_TYPE_INVALID);
}

/* The bus's own services have no known process, and do not hang. */
static bool is_at_work(const HdProgram *program) {
    g_autofree char *path = g_strdup_printf("/proc/%u/status", program->pid), *status = NULL;
    return !program->pid ||
           (g_file_get_contents(path, &status, NULL, NULL) && strstr(status, "\nState:\tR"));
}

static void await_answer(HdProgram *program, HdAsked asked) {
    int64_t deadline_us = MIN(hd_deadline_us(PATIENCE_MS), program->bus->deadline_us);
    int64_t limit_us = MIN(hd_deadline_us(program->bus->timeout_ms / 2), program->bus->deadline_us);
    while (!hd_link_answer(program->link, asked) && !program->is_hung) {
        int64_t left_ms = (deadline_us - g_get_monotonic_time()) / 1000;
        if (left_ms <= 0 && deadline_us < limit_us && is_at_work(program)) {
            deadline_us = limit_us;
        } else if (left_ms <= 0 || !hd_link_exchange(program->link, (int)left_ms)) {
            program->is_hung = program->bus->has_missed = true;
        }
    }
}

/* The values are empty unless the answer has come, and has this signature. */
static HdValues take(HdProgram *program, HdAsked asked, const char *signature) {
    if (asked && !hd_link_answer(program->link, asked)) {
        await_answer(program, asked);
    }
    const HdAnswer *answer = asked ? hd_link_answer(program->link, asked) : NULL;
    return answer && g_str_equal(answer->signature, signature) ? answer->values : (HdValues){0};
}

static const char *next_object(HdValues *values, const char **owner) {
    hd_values_begin_struct(values);
    *owner = hd_values_text(values);
    const char *path = hd_values_text(values);
    return *owner && path && g_variant_is_object_path(path) && !g_str_equal(path, NULL_PATH) ? path
                                                                                             : NULL;
}

int hd_take_integer(HdProgram *program, HdAsked asked) {
    HdValues values = take(program, asked, "u");
    values = values.message ? values : take(program, asked, "i");
    return (int)hd_values_integer(&values);
}

bool hd_take_boolean(HdProgram *program, HdAsked asked) {
    HdValues values = take(program, asked, "b");
    return hd_values_integer(&values);
}

bool hd_take_real(HdProgram *program, HdAsked asked, double *number) {
    HdValues values = take(program, asked, "d");
    *number = hd_values_real(&values);
    return values.message != NULL;
}

const char *hd_take_text(HdProgram *program, HdAsked asked) {
    HdValues values = take(program, asked, "s");
    const char *text = hd_values_text(&values);
    return text ? text : "";
}

uint64_t hd_take_states(HdProgram *program, HdAsked asked) {
    HdValues values = take(program, asked, "au"), words = hd_values_array(&values, false);
    uint64_t low = hd_values_integer(&words);
    return low | (uint64_t)hd_values_integer(&words) << 32;
}

HdBox hd_take_box(HdProgram *program, HdAsked asked) {
    HdValues values = take(program, asked, "(iiii)");
    int numbers[4];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        int number = (int)hd_values_integer(&values);
        numbers[i] = CLAMP(number, -MAX_COORDINATE, MAX_COORDINATE);
    }
    return (HdBox){numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3]};
}

const char *hd_take_object(HdProgram *program, HdAsked asked) {
    HdValues values = take(program, asked, "(so)");
    const char *owner;
    return next_object(&values, &owner);
}

/* Gives their paths, or the names of the programs that have them. */
static GPtrArray *take_objects(HdProgram *program, HdAsked asked, bool wants_owners) {
    GPtrArray *found = g_ptr_array_new();
    HdValues values = take(program, asked, "a(so)");
    for (HdValues items = hd_values_array(&values, true); items.at < items.end;) {
        const char *owner, *path = next_object(&items, &owner);
        if (path) {
            g_ptr_array_add(found, (void *)(wants_owners ? owner : path));
        }
    }
    return found;
}

GPtrArray *hd_take_objects(HdProgram *program, HdAsked asked) {
    return take_objects(program, asked, false);
}

const char *hd_take_related(HdProgram *program, HdAsked asked, AtspiRelationType relation) {
    HdValues values = take(program, asked, "a(ua(so))");
    for (HdValues items = hd_values_array(&values, true); items.at < items.end;) {
        hd_values_begin_struct(&items);
        bool is_wanted = hd_values_integer(&items) == relation;
        HdValues objects = hd_values_array(&items, true);
        const char *owner;
        if (is_wanted) {
            return next_object(&objects, &owner);
        }
    }
    return NULL;
}

HdBus *hd_bus_new(void) {
    HdBus *bus = g_new0(HdBus, 1);
    bus->programs = g_ptr_array_new_with_free_func(program_free);
    return bus;
}

/* The session's bus starts the accessibility bus when it is first asked for its address. */
static HdLink *connect_to_bus(HdBus *bus) {
    DBusConnection *session = dbus_bus_get_private(DBUS_BUS_SESSION, NULL);
    if (!session) {
        return NULL;
    }
    dbus_connection_set_exit_on_disconnect(session, false);
    DBusMessage *call =
        dbus_message_new_method_call("org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus", "GetAddress");
    DBusError failure = DBUS_ERROR_INIT;
    DBusMessage *reply =
        dbus_connection_send_with_reply_and_block(session, call, (int)bus->timeout_ms, &failure);
    bus->has_missed = dbus_error_has_name(&failure, DBUS_ERROR_NO_REPLY);
    const char *address = "";
    if (reply) {
        dbus_message_get_args(reply, NULL, DBUS_TYPE_STRING, &address, DBUS_TYPE_INVALID);
    }
    HdProgram daemon = {bus, DBUS_SERVICE_DBUS, .link = hd_link_open(address)};
    dbus_error_free(&failure);
    g_clear_pointer(&reply, dbus_message_unref);
    dbus_message_unref(call);
    dbus_connection_close(session);
    dbus_connection_unref(session);
    if (daemon.link) {
        hd_ask(&daemon, DBUS_PATH_DBUS, DBUS_INTERFACE_DBUS, "Hello", DBUS_TYPE_INVALID);
    }
    return daemon.link;
}

static gboolean is_named(const void *program, const void *name) {
    return strcmp(((const HdProgram *)program)->name, name) == 0;
}

static void list_programs(HdBus *bus) {
    HdProgram registry = {bus, "org.a11y.atspi.Registry", .link = bus->link};
    HdProgram daemon = {bus, DBUS_SERVICE_DBUS, .link = bus->link};
    g_autoptr(GPtrArray) names =
        take_objects(&registry, hd_ask_about(&registry, HD_ATSPI_ROOT, "GetChildren"), true);
    for (guint i = 0; i < bus->programs->len; i++) {
        HdProgram *program = bus->programs->pdata[i];
        program->is_gone =
            !g_ptr_array_find_with_equal_func(names, program->name, g_str_equal, NULL);
    }
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (g_ptr_array_find_with_equal_func(bus->programs, name, is_named, NULL)) {
            continue;
        }
        int pid = hd_take_integer(&daemon, hd_ask(&daemon, DBUS_PATH_DBUS, DBUS_INTERFACE_DBUS,
                                                  "GetConnectionUnixProcessID", DBUS_TYPE_STRING,
                                                  &name, DBUS_TYPE_INVALID));
        if (pid > 0) {
            HdProgram *program = g_new(HdProgram, 1);
            *program = (HdProgram){bus, g_strdup(name), pid};
            g_ptr_array_add(bus->programs, program);
        }
    }
}

bool hd_bus_begin(HdBus *bus, int64_t timeout_ms, GError **error) {
    bus->timeout_ms = timeout_ms;
    bus->deadline_us = hd_deadline_us(timeout_ms);
    bus->has_missed = bus->has_listed = false;
    if (bus->link && !hd_link_exchange(bus->link, 0)) {
        g_ptr_array_set_size(bus->programs, 0);
        g_clear_pointer(&bus->link, hd_link_free);
    }
    bus->link = bus->link ? bus->link : connect_to_bus(bus);
    return bus->link || bus->has_missed ||
           hd_fail(error, "the accessibility bus of at-spi2-core cannot be reached");
}

/* A hung program is dropped with the questions that wait for it, and is met anew next time. */
void hd_bus_end(HdBus *bus) {
    for (guint i = bus->programs->len; i-- > 0;) {
        const HdProgram *program = bus->programs->pdata[i];
        if (program->is_hung || program->is_gone) {
            g_ptr_array_remove_index(bus->programs, i);
        } else if (program->link) {
            hd_link_forget(program->link);
        }
    }
    if (bus->link) {
        hd_link_forget(bus->link);
    }
}

bool hd_bus_has_missed(const HdBus *bus) {
    return bus->has_missed;
}

/* A connection of its own, where a program offers one, halves the work for each question. */
static void connect_to_program(HdProgram *program) {
    program->link = program->bus->link;
    const char *address =
        hd_take_text(program, hd_ask(program, HD_ATSPI_ROOT, HD_ATSPI("Application"),
                                     "GetApplicationBusAddress", DBUS_TYPE_INVALID));
    HdLink *own = hd_link_open(address);
    program->link = own ? own : program->link;
}

bool hd_bus_look_for_programs(HdBus *bus) {
    bool looks = bus->link && !bus->has_listed;
    if (looks) {
        list_programs(bus);
    }
    bus->has_listed = true;
    return looks;
}

GPtrArray *hd_bus_programs(HdBus *bus, uint32_t pid) {
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < bus->programs->len; i++) {
        HdProgram *program = bus->programs->pdata[i];
        if (program->pid != pid || program->is_gone) {
            continue;
        }
        if (!program->link) {
            connect_to_program(program);
        }
        g_ptr_array_add(found, program);
    }
    return found;
}

const char *hd_program_name(const HdProgram *program) {
    return program->name;
}
