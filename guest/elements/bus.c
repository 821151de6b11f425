#include "guest/elements/bus.h"

#include <string.h>

/* A program that says nothing for this long counts as hung, so that the others get their turn.
 * One that is at work has half of the request's time. */
#define PATIENCE_MS 3000
#define MAX_MESSAGE_BYTES (16 << 20)
#define MAX_COORDINATE 1000000
#define NULL_PATH "/org/a11y/atspi/null"

typedef struct {
    DBusConnection *connection;
    GHashTable *answers; /* by HdAsked */
} Link;

struct HdProgram {
    HdBus *bus;
    char *name;
    uint32_t pid;
    Link *link; /* the bus's, or its own; NULL until it has been asked which */
    bool is_hung;
};

struct HdBus {
    Link *link;
    GPtrArray *programs;
    int64_t timeout_ms, deadline_us;
    bool has_missed;
};

static Link *link_new(DBusConnection *connection) {
    dbus_connection_set_exit_on_disconnect(connection, false);
    dbus_connection_set_max_message_size(connection, MAX_MESSAGE_BYTES);
    Link *link = g_new(Link, 1);
    *link = (Link){connection,
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)dbus_message_unref)};
    return link;
}

static void link_free(Link *link) {
    dbus_connection_close(link->connection);
    dbus_connection_unref(link->connection);
    g_hash_table_unref(link->answers);
    g_free(link);
}

static void program_free(void *data) {
    HdProgram *program = data;
    if (program->link && program->link != program->bus->link) {
        link_free(program->link);
    }
    g_free(program->name);
    g_free(program);
}

HdAsked hd_ask(HdProgram *program, const char *path, const char *interface, const char *method,
               int first_type, ...) {
    if (!path || program->is_hung) {
        return 0;
    }
    DBusMessage *message = dbus_message_new_method_call(program->name, path, interface, method);
    va_list arguments;
    va_start(arguments, first_type);
    dbus_message_append_args_valist(message, first_type, arguments);
    va_end(arguments);
    HdAsked asked = 0;
    dbus_connection_send(program->link->connection, message, &asked);
    dbus_message_unref(message);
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

static DBusMessage *await_answer(HdProgram *program, HdAsked asked) {
    Link *link = program->link;
    int64_t deadline_us = MIN(hd_deadline_us(PATIENCE_MS), program->bus->deadline_us);
    int64_t limit_us = MIN(hd_deadline_us(program->bus->timeout_ms / 2), program->bus->deadline_us);
    DBusMessage *message;
    while (!(message = g_hash_table_lookup(link->answers, GUINT_TO_POINTER(asked))) &&
           !program->is_hung) {
        int64_t left_ms = (deadline_us - g_get_monotonic_time()) / 1000;
        if ((message = dbus_connection_pop_message(link->connection))) {
            g_hash_table_insert(link->answers,
                                GUINT_TO_POINTER(dbus_message_get_reply_serial(message)), message);
        } else if (left_ms <= 0 && deadline_us < limit_us && is_at_work(program)) {
            deadline_us = limit_us;
        } else if (left_ms <= 0 || !dbus_connection_read_write(link->connection, (int)left_ms)) {
            program->is_hung = program->bus->has_missed = true;
        }
    }
    return message;
}

/* Moves `value` into the container that it is at, if that is of this type. */
static bool enter(DBusMessageIter *value, int type) {
    DBusMessageIter outer = *value;
    if (dbus_message_iter_get_arg_type(&outer) != type) {
        return false;
    }
    dbus_message_iter_recurse(&outer, value);
    return true;
}

static bool take(HdProgram *program, HdAsked asked, DBusMessageIter *value) {
    DBusMessage *message = asked ? await_answer(program, asked) : NULL;
    if (!message || dbus_message_get_type(message) != DBUS_MESSAGE_TYPE_METHOD_RETURN ||
        !dbus_message_iter_init(message, value)) {
        return false;
    }
    enter(value, DBUS_TYPE_VARIANT);
    return true;
}

/* Leaves `result` alone if the next value is of another type. */
static bool next(DBusMessageIter *value, int type, void *result) {
    if (dbus_message_iter_get_arg_type(value) != type) {
        return false;
    }
    dbus_message_iter_get_basic(value, result);
    dbus_message_iter_next(value);
    return true;
}

static int next_integer(DBusMessageIter *value) {
    int number = 0;
    return next(value, DBUS_TYPE_INT32, &number) || next(value, DBUS_TYPE_UINT32, &number) ? number
                                                                                           : 0;
}

static const char *read_object(DBusMessageIter value, const char **owner) {
    const char *path = NULL;
    return enter(&value, DBUS_TYPE_STRUCT) && next(&value, DBUS_TYPE_STRING, (void *)owner) &&
                   next(&value, DBUS_TYPE_OBJECT_PATH, (void *)&path) &&
                   strcmp(path, NULL_PATH) != 0
               ? path
               : NULL;
}

int hd_take_integer(HdProgram *program, HdAsked asked) {
    DBusMessageIter value;
    return take(program, asked, &value) ? next_integer(&value) : 0;
}

bool hd_take_boolean(HdProgram *program, HdAsked asked) {
    DBusMessageIter value;
    dbus_bool_t answer = FALSE;
    return take(program, asked, &value) && next(&value, DBUS_TYPE_BOOLEAN, &answer) && answer;
}

bool hd_take_real(HdProgram *program, HdAsked asked, double *number) {
    DBusMessageIter value;
    return take(program, asked, &value) && next(&value, DBUS_TYPE_DOUBLE, number);
}

const char *hd_take_text(HdProgram *program, HdAsked asked) {
    DBusMessageIter value;
    const char *text = "";
    return take(program, asked, &value) && next(&value, DBUS_TYPE_STRING, (void *)&text) ? text
                                                                                         : "";
}

uint64_t hd_take_states(HdProgram *program, HdAsked asked) {
    DBusMessageIter value;
    if (!take(program, asked, &value) || !enter(&value, DBUS_TYPE_ARRAY)) {
        return 0;
    }
    uint64_t low = (uint32_t)next_integer(&value);
    return low | (uint64_t)(uint32_t)next_integer(&value) << 32;
}

HdBox hd_take_box(HdProgram *program, HdAsked asked) {
    DBusMessageIter value;
    int numbers[4] = {0};
    bool is_given = take(program, asked, &value) && enter(&value, DBUS_TYPE_STRUCT);
    for (size_t i = 0; is_given && i < G_N_ELEMENTS(numbers); i++) {
        int number = next_integer(&value);
        numbers[i] = CLAMP(number, -MAX_COORDINATE, MAX_COORDINATE);
    }
    return (HdBox){numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3]};
}

const char *hd_take_object(HdProgram *program, HdAsked asked) {
    DBusMessageIter value;
    const char *owner;
    return take(program, asked, &value) ? read_object(value, &owner) : NULL;
}

/* Gives their paths, or the names of the programs that have them. */
static GPtrArray *take_objects(HdProgram *program, HdAsked asked, bool wants_owners) {
    GPtrArray *found = g_ptr_array_new();
    DBusMessageIter value;
    for (bool more = take(program, asked, &value) && enter(&value, DBUS_TYPE_ARRAY); more;
         more = dbus_message_iter_next(&value)) {
        const char *owner = NULL, *path = read_object(value, &owner);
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
    DBusMessageIter value;
    for (bool more = take(program, asked, &value) && enter(&value, DBUS_TYPE_ARRAY); more;
         more = dbus_message_iter_next(&value)) {
        DBusMessageIter pair = value;
        const char *owner;
        if (enter(&pair, DBUS_TYPE_STRUCT) && next_integer(&pair) == (int)relation &&
            enter(&pair, DBUS_TYPE_ARRAY)) {
            return read_object(pair, &owner);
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
static Link *connect_to_bus(HdBus *bus) {
    DBusConnection *session = dbus_bus_get_private(DBUS_BUS_SESSION, NULL);
    if (!session) {
        return NULL;
    }
    HdProgram launcher = {bus, "org.a11y.Bus", .link = link_new(session)};
    const char *address = hd_take_text(&launcher, hd_ask(&launcher, "/org/a11y/bus", launcher.name,
                                                         "GetAddress", DBUS_TYPE_INVALID));
    DBusConnection *connection = *address ? dbus_connection_open_private(address, NULL) : NULL;
    link_free(launcher.link);
    if (!connection) {
        return NULL;
    }
    HdProgram daemon = {bus, DBUS_SERVICE_DBUS, .link = link_new(connection)};
    hd_ask(&daemon, DBUS_PATH_DBUS, DBUS_INTERFACE_DBUS, "Hello", DBUS_TYPE_INVALID);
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
    for (guint i = bus->programs->len; i-- > 0;) {
        const char *name = hd_program_name(bus->programs->pdata[i]);
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
            g_ptr_array_remove_index(bus->programs, i);
        }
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
    bus->has_missed = false;
    if (bus->link && (!dbus_connection_read_write(bus->link->connection, 0) ||
                      !dbus_connection_get_is_connected(bus->link->connection))) {
        g_ptr_array_set_size(bus->programs, 0);
        g_clear_pointer(&bus->link, link_free);
    }
    if (bus->link || (bus->link = connect_to_bus(bus))) {
        list_programs(bus);
    }
    return bus->link || bus->has_missed ||
           hd_fail(error, "the accessibility bus of at-spi2-core cannot be reached");
}

/* A hung program is dropped with the questions that wait for it, and is met anew next time. */
void hd_bus_end(HdBus *bus) {
    for (guint i = bus->programs->len; i-- > 0;) {
        const HdProgram *program = bus->programs->pdata[i];
        if (program->is_hung) {
            g_ptr_array_remove_index(bus->programs, i);
        } else if (program->link) {
            g_hash_table_remove_all(program->link->answers);
        }
    }
    if (bus->link) {
        g_hash_table_remove_all(bus->link->answers);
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
    DBusConnection *own =
        g_str_has_prefix(address, "unix:") ? dbus_connection_open_private(address, NULL) : NULL;
    if (own) {
        program->link = link_new(own);
    }
}

GPtrArray *hd_bus_programs(HdBus *bus, uint32_t pid) {
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < bus->programs->len; i++) {
        HdProgram *program = bus->programs->pdata[i];
        if (program->pid != pid) {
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
