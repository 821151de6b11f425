#include "desktop/display/display.h"

#include "common/file.h"
#include "desktop/display/blanking.h"
#include "desktop/display/bus.h"
#include "desktop/display/dump.h"
#include "desktop/host/socket.h"
#include "desktop/machine/private.h"

#include <gio/gunixfdlist.h>

#define CONSOLE_PATH "/org/qemu/Display1/Console_0"
#define CONSOLE_INTERFACE "org.qemu.Display1.Console"
#define CURSOR_FILE "cursor.v1"
#define CURSOR_FILE_TYPE "((iiiiay)(iii))"

enum {
    TEND_S = 1,
    CURSOR_FILE_MAX_BYTES = 1024 * 1024,
    BACKLOG_MAX_BYTES = 128 * 1024 * 1024,
};

/* pixman's codes for x8r8g8b8 and a8r8g8b8. QEMU converts all else before it sends. */
enum {
    FORMAT_XRGB = 0x20020888,
    FORMAT_ARGB = 0x20028888,
};

typedef struct {
    const char *name;
    const char *signature;
    void (*draw)(HdDisplay *display, GVariant *arguments);
} Method;

typedef struct {
    const Method *method;
    GVariant *arguments;
} Message;

struct HdDisplay {
    GDBusConnection *control;
    GDBusConnection *listener;
    guint registration;
    HdScreen *screen;
    bool was_shown;
    GQueue backlog; /* of Message, until it is shown */
    size_t backlog_bytes;
    int hot_x, hot_y;
    uint64_t messages;

    guint32 width, height; /* of the last whole picture */
    HdLock following;      /* a change of mode */
    bool follow_is_due;
    bool is_deferring; /* messages in the backlog, while it fetches a picture to go before them */

    HdMachine *machine; /* its owner, once it is tended */
    guint timer;
    bool is_checking;
    HdBlanking blanking;
    GVariant *cursor_shape; /* the last messages about it */
    GVariant *cursor_place;
    char *cursor_path;
    bool cursor_is_unsaved;
};

static HdPixels pixels_of(GVariant *bytes, int64_t width, int64_t height, size_t stride_bytes) {
    return (HdPixels){(int)CLAMP(width, 0, G_MAXINT), (int)CLAMP(height, 0, G_MAXINT), stride_bytes,
                      g_variant_get_data(bytes), g_variant_get_size(bytes)};
}

static void draw_scanout(HdDisplay *display, GVariant *arguments) {
    guint32 width, height, stride, format;
    g_autoptr(GVariant) bytes = NULL;
    g_variant_get(arguments, "(uuuu@ay)", &width, &height, &stride, &format, &bytes);
    HdPixels pixels = pixels_of(bytes, width, height, stride);
    bool is_placeholder = hd_blanking_is_placeholder(&pixels);
    /* A newer QEMU also shows it for a moment as the size changes. The poll tells which it is. */
    if (is_placeholder && display->machine &&
        display->machine->hardware.profile == HD_PROFILE_VIRTIO) {
        hd_blanking_doubt(&display->blanking);
        return;
    }
    if ((format != FORMAT_XRGB && format != FORMAT_ARGB) || is_placeholder ||
        !hd_screen_set(display->screen, &pixels, NULL)) {
        hd_screen_turn_off(display->screen);
    }
}

static void draw_update(HdDisplay *display, GVariant *arguments) {
    gint32 x, y, width, height;
    guint32 stride, format;
    g_autoptr(GVariant) bytes = NULL;
    g_variant_get(arguments, "(iiiiuu@ay)", &x, &y, &width, &height, &stride, &format, &bytes);
    HdPixels pixels = pixels_of(bytes, width, height, stride);
    hd_screen_update(display->screen, x, y, &pixels, NULL);
}

static void draw_nothing(HdDisplay *display, GVariant *arguments) {
    hd_screen_turn_off(display->screen);
}

/* QEMU 7.2 tells a new listener nothing of the cursor, so it is kept for a restarted service. */
static void save_cursor(HdDisplay *display) {
    if (!display->machine || !display->cursor_is_unsaved || !display->cursor_shape ||
        !display->cursor_place) {
        return;
    }
    g_autoptr(GVariant) cursor = g_variant_ref_sink(
        g_variant_new_tuple((GVariant *[]){display->cursor_shape, display->cursor_place}, 2));
    unlink(display->cursor_path); /* GLib would write over a longer one, and leave its end */
    g_file_set_contents_full(display->cursor_path, g_variant_get_data(cursor),
                             (gssize)g_variant_get_size(cursor), G_FILE_SET_CONTENTS_NONE, 0600,
                             NULL);
    display->cursor_is_unsaved = false;
}

static void remember(HdDisplay *display, GVariant **slot, GVariant *arguments) {
    g_clear_pointer(slot, g_variant_unref);
    *slot = g_variant_ref(arguments);
    display->cursor_is_unsaved = true;
}

/* Linux gives virtio-gpu the sprite's corner, not its hot spot. */
static void move_cursor(HdDisplay *display, GVariant *arguments) {
    gint32 x, y, visible;
    g_variant_get(arguments, "(iii)", &x, &y, &visible);
    remember(display, &display->cursor_place, arguments);
    hd_screen_move_cursor(display->screen, CLAMP(x, G_MININT16, G_MAXINT16) + display->hot_x,
                          CLAMP(y, G_MININT16, G_MAXINT16) + display->hot_y, visible);
}

static void define_cursor(HdDisplay *display, GVariant *arguments) {
    gint32 width, height, hot_x, hot_y;
    g_autoptr(GVariant) bytes = NULL;
    g_variant_get(arguments, "(iiii@ay)", &width, &height, &hot_x, &hot_y, &bytes);
    HdPixels sprite = pixels_of(bytes, width, height, (size_t)MAX(width, 0) * 4);
    if (hd_screen_set_cursor(display->screen, &sprite, hot_x, hot_y, NULL)) {
        display->hot_x = hot_x;
        display->hot_y = hot_y;
        remember(display, &display->cursor_shape, arguments);
        save_cursor(display);
    }
}

static const Method methods[] = {
    {"Scanout", "u u u u ay", draw_scanout},
    {"Update", "i i i i u u ay", draw_update},
    {"Disable", "", draw_nothing},
    {"MouseSet", "i i i", move_cursor},
    {"CursorDefine", "i i i i ay", define_cursor},
};

static void message_free(void *data) {
    Message *message = data;
    g_variant_unref(message->arguments);
    g_free(message);
}

/* A whole picture replaces all pixels before it; a cursor's place or shape, the one before it. */
static bool replaces(const Method *later, const Method *earlier) {
    if (earlier->draw == move_cursor || earlier->draw == define_cursor) {
        return later == earlier;
    }
    return later->draw == draw_scanout;
}

static void keep_for_later(HdDisplay *display, const Method *method, GVariant *arguments) {
    for (GList *link = display->backlog.head, *next; link; link = next) {
        Message *message = link->data;
        next = link->next;
        if (replaces(method, message->method)) {
            display->backlog_bytes -= g_variant_get_size(message->arguments);
            g_queue_delete_link(&display->backlog, link);
            message_free(message);
        }
    }
    if (display->backlog_bytes <= BACKLOG_MAX_BYTES) {
        Message *message = g_new(Message, 1);
        *message = (Message){method, g_variant_ref(arguments)};
        display->backlog_bytes += g_variant_get_size(arguments);
        g_queue_push_tail(&display->backlog, message);
    }
}

static void deliver(HdDisplay *display, const Method *method, GVariant *arguments) {
    if (method->draw == draw_scanout) {
        g_variant_get_child(arguments, 0, "u", &display->width);
        g_variant_get_child(arguments, 1, "u", &display->height);
    }
    if (display->screen && !display->is_deferring) {
        method->draw(display, arguments);
    } else if (display->screen || !display->was_shown) {
        keep_for_later(display, method, arguments);
    }
}

static HD_WAITS void follow_mode(void *data) {
    g_autoptr(HdMachine) machine = data;
    machine->display->follow_is_due = false;
    hd_display_follow_mode(machine->display, machine);
}

static void follow_mode_soon(HdDisplay *display) {
    if (display->machine && display->machine->hardware.profile == HD_PROFILE_COMPATIBLE &&
        !display->follow_is_due && hd_lock_demand(&display->following) < 2) {
        display->follow_is_due = true;
        hd_task_start(follow_mode, hd_machine_ref(display->machine));
    }
}

static void on_call(GDBusConnection *connection, const char *sender, const char *path,
                    const char *interface, const char *name, GVariant *arguments,
                    GDBusMethodInvocation *invocation, void *data) {
    HdDisplay *display = data;
    display->messages++;
    hd_blanking_note_use(&display->blanking);
    for (const Method *method = methods; method < methods + G_N_ELEMENTS(methods); method++) {
        if (g_str_equal(name, method->name)) {
            deliver(display, method, arguments);
        }
    }
    follow_mode_soon(display);
    g_dbus_method_invocation_return_value(invocation, NULL);
}

void hd_display_show_on(HdDisplay *display, HdScreen *screen) {
    display->screen = screen;
    display->was_shown = true;
    Message *message;
    while ((message = g_queue_pop_head(&display->backlog))) {
        if (screen) {
            message->method->draw(display, message->arguments);
        }
        message_free(message);
    }
}

static bool export_listener(HdDisplay *display, GError **error) {
    g_autoptr(GString) xml = g_string_new("<node><interface name='org.qemu.Display1.Listener'>");
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        g_string_append_printf(xml, "<method name='%s'>", methods[i].name);
        g_auto(GStrv) types = g_strsplit(methods[i].signature, " ", -1);
        for (char **type = types; *type; type++) {
            g_string_append_printf(xml, "<arg type='%s'/>", *type);
        }
        g_string_append(xml, "</method>");
    }
    g_string_append(xml, "</interface></node>");
    g_autoptr(GDBusNodeInfo) node = g_dbus_node_info_new_for_xml(xml->str, NULL);
    static const GDBusInterfaceVTable table = {on_call};
    display->registration =
        g_dbus_connection_register_object(display->listener, "/org/qemu/Display1/Listener",
                                          node->interfaces[0], &table, display, NULL, error);
    return display->registration != 0;
}

/* QEMU's main loop stands still in RegisterListener until we have connected and answered. */
static HD_WAITS bool register_listener(HdDisplay *display, GError **error) {
    int ours = -1, theirs = -1;
    if (!hd_socket_pair(&ours, &theirs, error)) {
        return false;
    }
    GUnixFDList *fds = g_unix_fd_list_new_from_array(&theirs, 1);
    g_dbus_connection_call_with_unix_fd_list(display->control, NULL, CONSOLE_PATH,
                                             CONSOLE_INTERFACE, "RegisterListener",
                                             g_variant_new("(h)", 0), NULL, G_DBUS_CALL_FLAGS_NONE,
                                             HD_BUS_TIMEOUT_MS, fds, NULL, NULL, NULL);
    g_object_unref(fds);
    display->listener =
        hd_bus_connect(ours, G_DBUS_CONNECTION_FLAGS_DELAY_MESSAGE_PROCESSING, error);
    if (!display->listener || !export_listener(display, error)) {
        return false;
    }
    g_dbus_connection_start_message_processing(display->listener);
    return true;
}

static bool fail_with(GError **error, const GError *cause) {
    return hd_fail(error, HD_ERROR_MACHINE_FAILED, "QEMU's display failed: %s", cause->message);
}

HD_WAITS HdDisplay *hd_display_connect(int fd, GError **error) {
    HdDisplay *display = g_new0(HdDisplay, 1);
    g_autoptr(GError) failure = NULL;
    display->control = hd_bus_connect(fd, G_DBUS_CONNECTION_FLAGS_NONE, &failure);
    if (!display->control || !register_listener(display, &failure)) {
        fail_with(error, failure);
        g_clear_pointer(&display, hd_display_free);
    }
    return display;
}

/* The answer to a ping queues behind every message that QEMU has sent. */
HD_WAITS bool hd_display_flush(HdDisplay *display, GError **error) {
    hd_blanking_note_use(&display->blanking);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GVariant) reply = hd_bus_call(display->listener, "/", "org.freedesktop.DBus.Peer",
                                            "Ping", NULL, NULL, &failure);
    return reply || fail_with(error, failure);
}

bool hd_display_has_size(const HdDisplay *display, int width, int height) {
    return display->width == (guint32)width && display->height == (guint32)height;
}

static HD_WAITS bool has_new_mode(HdDisplay *display) {
    g_autoptr(GVariant) reply =
        hd_bus_call(display->control, CONSOLE_PATH, "org.freedesktop.DBus.Properties", "GetAll",
                    g_variant_new("(s)", CONSOLE_INTERFACE), G_VARIANT_TYPE("(a{sv})"), NULL);
    g_autoptr(GVariant) console = reply ? g_variant_get_child_value(reply, 0) : NULL;
    guint32 width, height;
    return console && g_variant_lookup(console, "Width", "u", &width) &&
           g_variant_lookup(console, "Height", "u", &height) &&
           (width != display->width || height != display->height);
}

static void deliver_dump(HdDisplay *display, const HdDump *dump) {
    g_autoptr(GBytes) picture = hd_dump_to_xrgb(dump);
    g_autoptr(GVariant) arguments = g_variant_ref_sink(g_variant_new(
        "(uuuu@ay)", dump->pixels.width, dump->pixels.height, dump->pixels.width * 4, FORMAT_XRGB,
        g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, picture, TRUE)));
    deliver(display, &methods[0], arguments);
}

/* What arrives meanwhile may be newer than the dump, so it is drawn afterwards. If it is older,
 * what replaced it arrives too. */
HD_WAITS void hd_display_follow_mode(HdDisplay *display, HdMachine *machine) {
    g_autoptr(HdLock) held = hd_lock_acquire(&display->following);
    if (!has_new_mode(display) || !hd_display_flush(display, NULL)) {
        return;
    }
    g_auto(HdDump) dump = {0};
    g_queue_clear_full(&display->backlog, message_free);
    display->is_deferring = true;
    bool dumped = hd_dump_take(machine, &dump);
    display->is_deferring = false;
    GQueue later = display->backlog;
    display->backlog = (GQueue)G_QUEUE_INIT;
    display->backlog_bytes = 0;
    if (dumped) {
        deliver_dump(display, &dump);
    }
    for (Message *message; (message = g_queue_pop_head(&later));) {
        deliver(display, message->method, message->arguments);
        message_free(message);
    }
}

static void load_cursor(HdDisplay *display) {
    g_autoptr(GBytes) bytes = hd_file_read(display->cursor_path, CURSOR_FILE_MAX_BYTES, NULL);
    if (!bytes || display->cursor_shape) {
        return;
    }
    g_autoptr(GVariant) cursor = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(CURSOR_FILE_TYPE), bytes, FALSE));
    g_autoptr(GVariant) shape = g_variant_get_child_value(cursor, 0);
    g_autoptr(GVariant) place = display->cursor_place ? g_variant_ref(display->cursor_place)
                                                      : g_variant_get_child_value(cursor, 1);
    define_cursor(display, shape);
    move_cursor(display, place);
}

static HD_WAITS void check_for_blank(void *data) {
    g_autoptr(HdMachine) machine = data;
    HdDisplay *display = machine->display;
    uint64_t messages = display->messages;
    bool is_blank = display->screen &&
                    hd_blanking_poll(&display->blanking, machine, hd_screen_width(display->screen),
                                     hd_screen_height(display->screen));
    if (display->messages != messages) {
        hd_blanking_doubt(&display->blanking);
    } else if (is_blank && display->screen) {
        hd_screen_turn_off(display->screen);
    }
    display->is_checking = false;
}

static gboolean on_tick(void *data) {
    HdDisplay *display = data;
    save_cursor(display);
    if (display->screen && hd_screen_is_on(display->screen) && !display->is_checking &&
        hd_blanking_tick(&display->blanking)) {
        display->is_checking = true;
        hd_task_start(check_for_blank, hd_machine_ref(display->machine));
    }
    return G_SOURCE_CONTINUE;
}

void hd_display_tend(HdDisplay *display, HdMachine *machine) {
    if (display->screen && !display->machine) {
        display->machine = machine;
        display->cursor_path = g_build_filename(machine->directory, CURSOR_FILE, NULL);
        display->timer = g_timeout_add_seconds(TEND_S, on_tick, display);
        follow_mode_soon(display);
        load_cursor(display);
        save_cursor(display);
    }
}

void hd_display_free(HdDisplay *display) {
    g_clear_handle_id(&display->timer, g_source_remove);
    g_clear_pointer(&display->cursor_shape, g_variant_unref);
    g_clear_pointer(&display->cursor_place, g_variant_unref);
    g_free(display->cursor_path);
    if (display->registration) {
        g_dbus_connection_unregister_object(display->listener, display->registration);
    }
    g_clear_pointer(&display->listener, hd_bus_disconnect);
    g_clear_pointer(&display->control, hd_bus_disconnect);
    g_queue_clear_full(&display->backlog, message_free);
    g_free(display);
}
