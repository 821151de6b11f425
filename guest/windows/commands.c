/* Commands that the host waits for, and processes that it comes back to. */
#include "guest/windows/child.h"
#include "guest/windows/operations.h"

#define MAX_PROCESSES 64
#define MAX_HEAD_BYTES (4 << 20)
#define MAX_PROCESS_NAME_BYTES 64
#define MAX_DESCRIPTION_BYTES 200
#define MAX_WAIT_MS 60000
#define KILL_WAIT_MS 5000
#define OPEN_WAIT_MS 10000

typedef struct {
    HdChild *child;
    char name[MAX_PROCESS_NAME_BYTES + 1];
    char description[MAX_DESCRIPTION_BYTES + 1];
    bool is_root;
} Process;

/* Under the children's lock. */
static Process processes[MAX_PROCESSES]; /* oldest first */
static size_t process_count;

static const char *const stream_names[] = {"stdout", "stderr"};

static bool read_input(const HdRequest *request, HdBuffer *input, HdReply *reply) {
    return (hd_field_decode(request, "input", input) && input->size <= HD_CHILD_MAX_INPUT_BYTES) ||
           hd_fail(reply, NULL, "input must be at most %d bytes in base64",
                   HD_CHILD_MAX_INPUT_BYTES);
}

/* On success it returns with the children's lock held. */
static HdChild *start_child(const HdRequest *request, size_t head_bytes, bool closes_input,
                            HdBuffer *line, HdReply *reply) {
    int64_t timeout_ms = 0;
    hd_autoclear HdBuffer input = {0};
    HdLaunched launched = {0};
    if (!hd_take_integer(request, "timeout_ms", 1, INT32_MAX, &timeout_ms, reply) ||
        !read_input(request, &input, reply) || !hd_line_from_request(line, request, reply) ||
        !hd_launch(hd_field_string(request, "command") ? "cmd.exe"
                                                       : hd_field(request, "argv")->first->text,
                   line->data, request, &launched, reply)) {
        return NULL;
    }
    hd_children_lock();
    HdChild *child = hd_child_new(launched, timeout_ms, head_bytes);
    hd_child_feed(child, &input, closes_input);
    return child;
}

static void put_outcome(HdBuffer *json, const HdChild *child) {
    hd_put_integer(json, "pid", child->launched.pid);
    if (!child->is_running) {
        hd_put_integer(json, "exit_code", child->exit_code);
    }
    hd_put_boolean(json, "timed_out", child->timed_out);
}

bool hd_op_exec(const HdRequest *request, HdReply *reply) {
    bool waits = !hd_field_is_true(request, "background");
    int64_t max_bytes = 1;
    hd_autoclear HdBuffer line = {0};
    HdChild *child = hd_take_integer(request, "max_bytes", 1, MAX_HEAD_BYTES, &max_bytes, reply)
                         ? start_child(request, waits ? max_bytes : 1, true, &line, reply)
                         : NULL;
    if (!child) {
        return false;
    }
    while (waits && child->is_running) {
        hd_children_wait(UINT64_MAX);
    }
    if (waits) {
        const HdBuffer *out = &child->outputs[0].kept, *err = &child->outputs[1].kept;
        put_outcome(&reply->fields, child);
        hd_put_boolean(&reply->fields, "truncated", child->truncated);
        hd_put_integer(&reply->fields, "stdout_bytes", out->size);
        hd_buffer_add(&reply->payload, out->data, out->size);
        hd_buffer_add(&reply->payload, err->data, err->size);
    } else {
        hd_put_integer(&reply->fields, "pid", child->launched.pid);
    }
    hd_child_release(child);
    hd_children_unlock();
    return true;
}

/* The shell must run as the user, so a copy of this program calls it, and exits with its error. */
bool hd_op_launch(const HdRequest *request, HdReply *reply) {
    const char *target = hd_need_text(request, "target", reply);
    wchar_t own_path[MAX_PATH] = L"";
    GetModuleFileNameW(NULL, own_path, MAX_PATH);
    hd_autofree char *program = hd_narrow(own_path);
    hd_autoclear HdBuffer line = {0};
    hd_line_add_word(&line, program);
    hd_line_add_word(&line, "open");
    hd_line_add_word(&line, target ? target : "");
    HdLaunched launched = {0};
    if (!target || !hd_launch(program, line.data, request, &launched, reply)) {
        return false;
    }
    hd_children_lock();
    HdChild *child = hd_child_new(launched, 0, 1);
    ULONGLONG deadline_ms = GetTickCount64() + OPEN_WAIT_MS;
    while (child->is_running && hd_children_wait(deadline_ms)) {
    }
    DWORD why = child->exit_code;
    hd_child_release(child);
    hd_children_unlock();
    SetLastError(why);
    return why == 0 || hd_fail_system(reply, "open", target);
}

static void put_state(HdBuffer *json, const Process *process) {
    hd_put_text(json, "process", process->name);
    hd_put_text(json, "command", process->description);
    hd_put_boolean(json, "root", process->is_root);
    hd_put_boolean(json, "terminal", false);
    hd_put_boolean(json, "running", process->child->is_running);
    put_outcome(json, process->child);
}

static bool refuse_terminal(const HdRequest *request, HdReply *reply) {
    return !hd_field(request, "terminal") ||
           hd_fail(reply, "invalid_request", "a process on Windows can have no terminal");
}

/* The place of the oldest that has ended, or the count. */
static size_t find_ended(void) {
    size_t place = 0;
    while (place < process_count && processes[place].child->is_running) {
        place++;
    }
    return place;
}

/* Only the data port's own thread starts them, so the room that it has found stays. */
bool hd_op_start(const HdRequest *request, HdReply *reply) {
    const char *name = hd_need_text(request, "process", reply);
    if (!name || !refuse_terminal(request, reply)) {
        return false;
    }
    hd_children_lock();
    size_t ended = find_ended();
    hd_children_unlock();
    if (ended == MAX_PROCESSES) {
        return hd_fail(reply, "conflict", "%d processes are running already: end one",
                       MAX_PROCESSES);
    }
    hd_autoclear HdBuffer line = {0};
    HdChild *child = start_child(request, 0, hd_field_is_true(request, "close"), &line, reply);
    if (!child) {
        return false;
    }
    if (process_count == MAX_PROCESSES) {
        hd_child_release(processes[ended].child);
        memmove(&processes[ended], &processes[ended + 1],
                (--process_count - ended) * sizeof(Process));
    }
    Process *process = &processes[process_count++];
    const char *command = hd_field_string(request, "command");
    *process = (Process){child, .is_root = hd_field_is_true(request, "root")};
    strncat(process->name, name, MAX_PROCESS_NAME_BYTES);
    strncat(process->description, command ? command : line.data, MAX_DESCRIPTION_BYTES);
    put_state(&reply->fields, process);
    hd_children_unlock();
    return true;
}

bool hd_op_processes(const HdRequest *request, HdReply *reply) {
    hd_put(&reply->fields, "processes", "[");
    hd_children_lock();
    for (size_t i = 0; i < process_count; i++) {
        hd_put(&reply->fields, NULL, "{");
        put_state(&reply->fields, &processes[i]);
        hd_buffer_print(&reply->fields, "}");
    }
    hd_children_unlock();
    hd_buffer_print(&reply->fields, "]");
    return true;
}

typedef bool ProcessStep(const Process *process, const HdRequest *request, HdReply *reply);

/* The step holds the lock, and has a copy, since the list may change while it waits. */
static bool with_process(ProcessStep *step, const HdRequest *request, HdReply *reply) {
    const char *name = hd_need_text(request, "process", reply);
    if (!name) {
        return false;
    }
    hd_children_lock();
    Process process = {0};
    for (size_t i = 0; i < process_count; i++) {
        process = strcmp(processes[i].name, name) == 0 ? processes[i] : process;
    }
    bool ok = false;
    if (!process.child) {
        hd_fail(reply, "not_found", "there is no process %.64s", name);
    } else if (process.is_root && !hd_field_is_true(request, "root")) {
        hd_fail(reply, "forbidden",
                "the process runs as SYSTEM, so this needs the permission \"root\"");
    } else {
        process.child->users++;
        ok = step(&process, request, reply);
        hd_child_release(process.child);
    }
    hd_children_unlock();
    return ok;
}

static int64_t output_end(const HdOutput *output) {
    return output->start + output->kept.size;
}

static bool read_process(const Process *process, const HdRequest *request, HdReply *reply) {
    const HdOutput *outputs = process->child->outputs;
    int64_t wait_ms = 0, max_bytes = 0, offsets[2] = {0};
    if (!hd_need_integer(request, "wait_ms", 0, MAX_WAIT_MS, &wait_ms, reply) ||
        !hd_need_integer(request, "max_bytes", 1, HD_CHILD_TAIL_BYTES, &max_bytes, reply)) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        if (!hd_need_integer(request, stream_names[i], 0, output_end(&outputs[i]), &offsets[i],
                             reply)) {
            return hd_fail(reply, "conflict",
                           "the cursor lies past the end of the output, as it may after a "
                           "restore: read without a cursor");
        }
    }
    ULONGLONG deadline_ms = GetTickCount64() + wait_ms;
    while (process->child->is_running && output_end(&outputs[0]) == offsets[0] &&
           output_end(&outputs[1]) == offsets[1] && hd_children_wait(deadline_ms)) {
    }
    bool has_more = false;
    for (int i = 0; i < 2; i++) {
        int64_t offset = offsets[i] > outputs[i].start ? offsets[i] : outputs[i].start;
        size_t count = HD_MIN(output_end(&outputs[i]) - offset, max_bytes);
        hd_buffer_add(&reply->payload,
                      count ? outputs[i].kept.data + (offset - outputs[i].start) : NULL, count);
        hd_put_integer(&reply->fields, stream_names[i], offset);
        if (i == 0) {
            hd_put_integer(&reply->fields, "stdout_bytes", count);
        }
        has_more |= offset + count < output_end(&outputs[i]);
    }
    hd_put_boolean(&reply->fields, "more", has_more);
    put_state(&reply->fields, process);
    return true;
}

static bool feed_process(const Process *process, const HdRequest *request, HdReply *reply) {
    HdChild *child = process->child;
    hd_autoclear HdBuffer input = {0};
    if (!refuse_terminal(request, reply) || !read_input(request, &input, reply)) {
        return false;
    }
    if (input.size > 0 && (!child->is_running || child->input_is_closed)) {
        return hd_fail(reply, "conflict", "the process's input is closed");
    }
    if (child->input.size + input.size > HD_CHILD_MAX_INPUT_BYTES) {
        return hd_fail(reply, "conflict", "more than %d bytes of input would be waiting",
                       HD_CHILD_MAX_INPUT_BYTES);
    }
    hd_child_feed(child, &input, hd_field_is_true(request, "close"));
    return true;
}

/* Windows has no signals, so each of them ends it. */
static bool end_process(const Process *process, const HdRequest *request, HdReply *reply) {
    hd_child_kill(process->child);
    ULONGLONG deadline_ms = GetTickCount64() + KILL_WAIT_MS;
    while (process->child->is_running && hd_children_wait(deadline_ms)) {
    }
    put_state(&reply->fields, process);
    return true;
}

bool hd_op_output(const HdRequest *request, HdReply *reply) {
    return with_process(read_process, request, reply);
}

bool hd_op_input(const HdRequest *request, HdReply *reply) {
    return with_process(feed_process, request, reply);
}

bool hd_op_kill(const HdRequest *request, HdReply *reply) {
    return with_process(end_process, request, reply);
}
