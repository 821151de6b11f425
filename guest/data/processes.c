#include "guest/data/processes.h"

#include "guest/data/child.h"
#include "guest/data/launch.h"
#include "guest/data/reply.h"

#include <signal.h>

enum {
    MAX_PROCESSES = 64,
    MAX_WAITERS = 16, /* of each process */
    MAX_NAME_BYTES = 64,
    MAX_WAIT_MS = 60000,
    KILL_WAIT_MS = 5000,
};

typedef struct {
    HdChild child;
    char *name;
    json_t *description;
    GQueue waiters;
} Process;

/* A request that is answered once there is output after its offsets, or the process has ended. */
typedef struct {
    Process *process;
    json_t *reply;
    int64_t offsets[2];
    int64_t max_bytes; /* 0 if it wants no output */
    guint timer;
} Waiter;

static const char *const stream_names[] = {"stdout", "stderr"};

static GQueue processes; /* oldest first */

static json_t *describe(const Process *process) {
    const HdChild *child = &process->child;
    return json_pack("{ss si sO sb sb sb so* sb}", "process", process->name, "pid", child->pid,
                     "command", process->description, "root", child->is_root, "terminal",
                     child->has_terminal, "running", child->is_running, "exit_code",
                     child->is_running ? NULL : json_integer(child->exit_code), "timed_out",
                     child->timed_out);
}

static void add_output(const Waiter *waiter) {
    g_autoptr(GString) text = g_string_new(NULL);
    bool has_more = false;
    for (int i = 0; i < 2; i++) {
        HdOutput *output = &waiter->process->child.outputs[i];
        json_object_set_new(waiter->reply, "stdout_bytes", json_integer((json_int_t)text->len));
        int64_t offset = hd_output_copy(output, waiter->offsets[i], waiter->max_bytes, text);
        json_object_set_new(waiter->reply, stream_names[i], json_integer(offset));
        has_more |= offset + waiter->max_bytes < hd_output_end(output);
    }
    json_object_set_new(waiter->reply, "more", json_boolean(has_more));
    json_object_set_new(waiter->reply, "payload", json_stringn_nocheck(text->str, text->len));
}

static gboolean answer(void *data) {
    g_autofree Waiter *waiter = data;
    g_autoptr(json_t) reply = waiter->reply;
    g_queue_remove(&waiter->process->waiters, waiter);
    g_source_remove(waiter->timer);
    json_object_update_new(reply, describe(waiter->process));
    if (waiter->max_bytes > 0) {
        add_output(waiter);
    }
    hd_reply_send(reply, NULL);
    return G_SOURCE_REMOVE;
}

static void answer_if_due(void *data, void *unused) {
    const Waiter *waiter = data;
    const HdChild *child = &waiter->process->child;
    if (!child->is_running ||
        (waiter->max_bytes > 0 && (hd_output_end(&child->outputs[0]) > waiter->offsets[0] ||
                                   hd_output_end(&child->outputs[1]) > waiter->offsets[1]))) {
        answer(data);
    }
}

static void on_change(void *data) {
    Process *process = data;
    g_queue_foreach(&process->waiters, answer_if_due, NULL);
}

/* Of too many waiters, the oldest is answered early: its host has most likely gone. */
static void add_waiter(Waiter wanted, int64_t wait_ms) {
    GQueue *waiters = &wanted.process->waiters;
    if (waiters->length == MAX_WAITERS) {
        answer(g_queue_peek_head(waiters));
    }
    Waiter *waiter = g_memdup2(&wanted, sizeof wanted);
    json_incref(waiter->reply);
    waiter->timer = g_timeout_add(wait_ms, answer, waiter);
    g_queue_push_tail(waiters, waiter);
    answer_if_due(waiter, NULL);
}

static Process *find(const json_t *request, GError **error) {
    const char *name = json_string_value(json_object_get(request, "process"));
    for (GList *item = processes.head; item; item = item->next) {
        Process *process = item->data;
        if (g_strcmp0(process->name, name) != 0) {
            continue;
        }
        if (process->child.is_root && !json_is_true(json_object_get(request, "root"))) {
            hd_refuse(error, HD_REFUSAL_FORBIDDEN,
                      "the process runs as root, so this needs the permission \"root\"");
            return NULL;
        }
        return process;
    }
    hd_refuse(error, HD_REFUSAL_NOT_FOUND, "there is no process %.64s", name ? name : "");
    return NULL;
}

static Process *find_oldest_ended(void) {
    for (GList *item = processes.head; item; item = item->next) {
        Process *process = item->data;
        if (!process->child.is_running) {
            return process;
        }
    }
    return NULL;
}

static void forget(Process *process) {
    g_queue_remove(&processes, process);
    hd_child_clear(&process->child);
    json_decref(process->description);
    g_free(process->name);
    g_free(process);
}

bool hd_processes_start(const json_t *request, json_t *reply, GError **error) {
    const char *name = NULL;
    if (!hd_request_word(request, "process", G_CSET_a_2_z G_CSET_DIGITS "_", MAX_NAME_BYTES, &name,
                         error)) {
        return false;
    }
    if (processes.length == MAX_PROCESSES && !find_oldest_ended()) {
        return hd_refuse(error, HD_REFUSAL_CONFLICT, "%d processes are running already: end one",
                         MAX_PROCESSES);
    }
    Process *process = g_new0(Process, 1);
    if (!hd_child_start(&process->child, request, 0, on_change, process, error)) {
        g_free(process);
        return false;
    }
    if (processes.length == MAX_PROCESSES) {
        forget(find_oldest_ended());
    }
    process->name = g_strdup(name);
    process->description = hd_launch_describe(request);
    g_queue_push_tail(&processes, process);
    hd_child_write(&process->child, request, json_is_true(json_object_get(request, "close")), NULL);
    json_object_update_new(reply, describe(process));
    return true;
}

bool hd_processes_list(const json_t *request, json_t *reply, GError **error) {
    json_t *list = json_array();
    for (GList *item = processes.head; item; item = item->next) {
        json_array_append_new(list, describe(item->data));
    }
    json_object_set_new(reply, "processes", list);
    return true;
}

bool hd_processes_write(const json_t *request, json_t *reply, GError **error) {
    Process *process = find(request, error);
    const json_t *size = json_object_get(request, "terminal");
    return process && (!size || hd_terminal_resize(process->child.input.fd, size, error)) &&
           hd_child_write(&process->child, request, json_is_true(json_object_get(request, "close")),
                          error);
}

bool hd_processes_read(const json_t *request, json_t *reply, GError **error) {
    Waiter waiter = {find(request, error), reply};
    int64_t wait_ms = 0;
    if (!waiter.process ||
        !hd_request_integer(request, "wait_ms", 0, MAX_WAIT_MS, &wait_ms, error) ||
        !hd_request_integer(request, "max_bytes", 1, HD_OUTPUT_TAIL_BYTES, &waiter.max_bytes,
                            error)) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        if (!hd_request_integer(request, stream_names[i], 0,
                                hd_output_end(&waiter.process->child.outputs[i]),
                                &waiter.offsets[i], NULL)) {
            return hd_refuse(error, HD_REFUSAL_CONFLICT,
                             "the cursor lies past the end of the output, as it may after a "
                             "restore: read without a cursor");
        }
    }
    add_waiter(waiter, wait_ms);
    return true;
}

bool hd_processes_kill(const json_t *request, json_t *reply, GError **error) {
    Process *process = find(request, error);
    const char *name = json_string_value(json_object_get(request, "signal"));
    int number = 1;
    while (number < NSIG && (!name || g_strcmp0(sigabbrev_np(number), name) != 0)) {
        number++;
    }
    if (!process || (number == NSIG && !hd_fail(error, "signal must be a name such as TERM"))) {
        return false;
    }
    hd_child_signal(&process->child, number);
    add_waiter((Waiter){process, reply}, number == SIGKILL ? KILL_WAIT_MS : 0);
    return true;
}
