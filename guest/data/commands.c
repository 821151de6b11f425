#include "guest/data/commands.h"

#include "guest/data/child.h"
#include "guest/data/reply.h"

#define MAX_COMMANDS 256
#define MAX_OUTPUT_BYTES (4 << 20) /* of each stream */

typedef struct {
    HdChild child;
    json_t *reply; /* NULL in the background */
} Command;

static unsigned awaited_count;

static void answer(const HdChild *child, json_t *reply) {
    const HdOutput *out = &child->outputs[0], *err = &child->outputs[1];
    size_t out_bytes = out->kept->len;
    const GString *both = g_string_append_len(out->kept, err->kept->str, (gssize)err->kept->len);
    json_object_update_new(reply, json_pack("{si sb sb sI so}", "exit_code", child->exit_code,
                                            "timed_out", child->timed_out, "truncated",
                                            out->truncated || err->truncated, "stdout_bytes",
                                            (json_int_t)out_bytes, "payload",
                                            json_stringn_nocheck(both->str, both->len)));
    hd_reply_send(reply, NULL);
}

static void on_change(void *data) {
    Command *command = data;
    if (command->child.is_running) {
        return;
    }
    if (command->reply) {
        answer(&command->child, command->reply);
        json_decref(command->reply);
        awaited_count--;
    }
    hd_child_clear(&command->child);
    g_free(command);
}

bool hd_command_run(const json_t *request, json_t *reply, GError **error) {
    if (awaited_count == MAX_COMMANDS) {
        return hd_fail(error, "%d commands are running already", MAX_COMMANDS);
    }
    Command *command = g_new0(Command, 1);
    int64_t max_bytes = 0;
    if (!hd_request_integer(request, "max_bytes", 1, MAX_OUTPUT_BYTES, &max_bytes, error) ||
        !hd_child_start(&command->child, request, max_bytes, on_change, command, error)) {
        g_free(command);
        return false;
    }
    hd_child_write(&command->child, request, true, NULL);
    if (json_is_true(json_object_get(request, "background"))) {
        json_object_set_new(reply, "pid", json_integer(command->child.pid));
        hd_reply_send(reply, NULL);
    } else {
        command->reply = json_incref(reply);
        awaited_count++;
    }
    return true;
}
