#include "guest/elements/wine.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PROGRAM "hotdesk-guest.exe" /* beside this one */
#define MAX_REPLY_BYTES (8 << 20)

static struct {
    int fd; /* the program's input and output; 0 while it is not running */
    char *prefix;
    GString *input;
    json_int_t id;
    int64_t deadline_us;
    bool has_asked;
    json_t *reply; /* to this request, or NULL */
} wine;

void hd_wine_begin(int64_t timeout_ms) {
    wine.deadline_us = hd_deadline_us(timeout_ms);
    wine.has_asked = false;
    g_clear_pointer(&wine.reply, json_decref);
}

/* A process's WINEPREFIX, which is "" for the usual one; or NULL if it is not Wine's. */
static char *find_prefix(uint32_t pid) {
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *list = g_strdup_printf("/proc/%u/environ", pid);
    g_autofree char *program = g_file_read_link(link, NULL), *variables = NULL;
    size_t size = 0;
    if (!program || !g_str_has_prefix(strrchr(program, '/'), "/wine") ||
        !g_file_get_contents(list, &variables, &size, NULL)) {
        return NULL;
    }
    for (const char *entry = variables; entry < variables + size; entry += strlen(entry) + 1) {
        if (g_str_has_prefix(entry, "WINEPREFIX=")) {
            return g_strdup(strchr(entry, '=') + 1);
        }
    }
    return g_strdup("");
}

/* The program ends with its input. */
static void stop(void) {
    if (wine.fd) {
        close(wine.fd);
        g_free(wine.prefix);
        g_string_free(wine.input, TRUE);
    }
    wine.fd = 0;
}

static void start(const char *prefix) {
    g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(own);
    g_autofree char *program = g_build_filename(folder, PROGRAM, NULL);
    g_auto(GStrv) variables = g_environ_unsetenv(g_get_environ(), "WINEPREFIX");
    variables = *prefix ? g_environ_setenv(variables, "WINEPREFIX", prefix, TRUE) : variables;
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0) {
        return;
    }
    /* If it does not start, the socket closes, as when it has ended. */
    g_spawn_async_with_fds(NULL, (char *[]){"wine", program, "pipe", NULL}, variables,
                           G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, fds[1], fds[1], -1, NULL);
    close(fds[1]);
    wine.fd = fds[0];
    wine.prefix = g_strdup(prefix);
    wine.input = g_string_new(NULL);
}

static int left_ms(void) {
    return (int)MAX((wine.deadline_us - g_get_monotonic_time()) / 1000, 1);
}

/* Skips the replies that came too late for their requests. */
static json_t *await_reply(void) {
    for (;;) {
        for (const char *end; (end = memchr(wine.input->str, '\n', wine.input->len));) {
            g_autoptr(json_t) reply = json_loadb(wine.input->str, end - wine.input->str, 0, NULL);
            g_string_erase(wine.input, 0, end + 1 - wine.input->str);
            if (json_integer_value(json_object_get(reply, "id")) == wine.id) {
                return g_steal_pointer(&reply);
            }
        }
        if (poll(&(struct pollfd){wine.fd, POLLIN}, 1, left_ms()) <= 0) {
            return NULL;
        }
        char piece[65536];
        ssize_t count = read(wine.fd, piece, sizeof piece);
        if (count <= 0 || wine.input->len > MAX_REPLY_BYTES) {
            stop();
            return NULL;
        }
        g_string_append_len(wine.input, piece, count);
    }
}

/* One reading has all the windows of a prefix. It gets less time than is left, so that what it has
 * by then still arrives. */
static json_t *read_prefix(const char *prefix) {
    if (wine.fd && (!g_str_equal(prefix, wine.prefix) ||
                    recv(wine.fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) == 0)) {
        stop();
        wine.has_asked = false;
    }
    if (!wine.has_asked) {
        wine.has_asked = true;
        g_clear_pointer(&wine.reply, json_decref);
        if (!wine.fd) {
            start(prefix);
        }
        g_autofree char *request = g_strdup_printf("{\"id\":%" JSON_INTEGER_FORMAT
                                                   ",\"op\":\"elements\",\"timeout_ms\":%d}\n",
                                                   ++wine.id, left_ms() * 3 / 4 + 1);
        bool is_sent =
            wine.fd && send(wine.fd, request, strlen(request), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
        wine.reply = is_sent ? await_reply() : NULL;
    }
    return json_object_get(wine.reply, "elements");
}

HdBox hd_wine_box(const json_t *element) {
    HdBox box = {0};
    json_unpack((json_t *)element, "{s[iiii]}", "box", &box.x0, &box.y0, &box.x1, &box.y1);
    return box;
}

static const char *text_at(const json_t *element, const char *name) {
    const char *text = json_string_value(json_object_get(element, name));
    return text ? text : "";
}

static int find_state(const json_t *element, const char *name) {
    size_t i;
    const json_t *state;
    json_array_foreach (json_object_get(element, "states"), i, state) {
        if (g_strcmp0(json_string_value(state), name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

bool hd_wine_is_focused(const json_t *element) {
    return find_state(element, "focused") >= 0;
}

/* The index of the top-level element with the surface's title and most of its box, or -1. */
static int find_top_level(const json_t *elements, const HdSurface *surface) {
    int best = -1;
    double most = 0.5;
    size_t i;
    const json_t *element;
    json_array_foreach (elements, i, element) {
        HdBox box = hd_wine_box(element);
        double score = (double)hd_box_area(hd_box_intersect(box, surface->box)) /
                           (double)MAX(hd_box_area(hd_box_union(box, surface->box)), 1) +
                       (*surface->title && g_str_equal(text_at(element, "name"), surface->title));
        if (!json_object_get(element, "parent") && score > most) {
            best = (int)i;
            most = score;
        }
    }
    return best;
}

/* X knows better than Wine what covers an element. */
void hd_wine_walk(HdWalk *walk, const HdSurface *surface, int parent) {
    g_autofree char *prefix = find_prefix(surface->pid);
    const json_t *elements = prefix ? read_prefix(prefix) : NULL;
    walk->is_truncated |= prefix && !json_is_false(json_object_get(wine.reply, "truncated"));
    int top = find_top_level(elements, surface), first = (int)json_array_size(walk->elements);
    for (int i = top + 1; top >= 0 && json_object_get(json_array_get(elements, i), "parent"); i++) {
        json_t *element = json_deep_copy(json_array_get(elements, i));
        int above = (int)json_integer_value(json_object_get(element, "parent"));
        json_object_set_new(
            element, "key",
            json_sprintf("%u " HD_WINE_KEY_WORD " %s", surface->id, text_at(element, "key")));
        json_object_del(element, "point");
        json_array_remove(json_object_get(element, "states"), find_state(element, "covered"));
        HdPlace place = {.surface = surface,
                         .parent = above == top ? parent : first + above - top - 1};
        hd_walk_add(walk, &place, element, hd_wine_box(element));
    }
}

const json_t *hd_wine_find(const HdSurface *surface, const char *key) {
    g_autofree char *prefix = find_prefix(surface->pid);
    const json_t *elements = prefix ? read_prefix(prefix) : NULL, *element;
    size_t i;
    json_array_foreach (elements, i, element) {
        if (g_strcmp0(text_at(element, "key"), key) == 0) {
            return element;
        }
    }
    return NULL;
}
