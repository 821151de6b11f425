#include "desktop/guest/processes.h"

#include "desktop/guest/data.h"

#define ID_PREFIX "prc"
#define MAX_OFFSET ((int64_t)1 << 60)

enum {
    MAX_PROCESSES = 64,
    SPLIT_CHARACTER_WAIT_MS = 50,
};

static const char *const stream_names[] = {"stdout", "stderr"};

/* False for NULL too, which leaves `error` alone. */
static bool read_process(const json_t *state, HdGuestProcess *process, GError **error) {
    const char *id = json_string_value(json_object_get(state, "process"));
    if (!id || !hd_id_is_valid(id, ID_PREFIX)) {
        return state &&
               hd_fail(error, HD_ERROR_GUEST_REFUSED, "the guest's answer names no process");
    }
    *process = (HdGuestProcess){
        .id = hd_id_from(id),
        .pid = (int)json_integer_value(json_object_get(state, "pid")),
        .is_root = json_is_true(json_object_get(state, "root")),
        .has_terminal = json_is_true(json_object_get(state, "terminal")),
        .is_running = json_is_true(json_object_get(state, "running")),
        .timed_out = json_is_true(json_object_get(state, "timed_out")),
        .exit_code = json_integer_value(json_object_get(state, "exit_code")),
    };
    const char *command = json_string_value(json_object_get(state, "command"));
    g_strlcpy(process->command, command ? command : "", sizeof process->command);
    return true;
}

static void add_terminal(json_t *fields, HdTerminalSize size) {
    if (size.rows > 0) {
        json_object_set_new(fields, "terminal",
                            json_pack("{s:i, s:i}", "rows", size.rows, "columns", size.columns));
    }
}

HD_WAITS bool hd_guest_process_start(HdMachine *machine, const HdExec *exec,
                                     HdTerminalSize terminal, HdGuestProcess *process,
                                     GError **error) {
    json_t *fields = hd_exec_to_json(machine, exec);
    json_object_set_new(fields, "process", json_string(hd_id_new(ID_PREFIX).text));
    json_object_set_new(fields, "close", json_boolean(exec->input && terminal.rows == 0));
    add_terminal(fields, terminal);
    g_autoptr(json_t) reply = hd_data_ask(machine, "start", fields, HD_DATA_TIMEOUT_MS, error);
    return read_process(reply, process, error);
}

HD_WAITS GArray *hd_guest_processes(HdMachine *machine, GError **error) {
    g_autoptr(json_t) reply =
        hd_data_ask(machine, "processes", json_object(), HD_DATA_TIMEOUT_MS, error);
    const json_t *states = json_object_get(reply, "processes");
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(HdGuestProcess));
    g_array_set_size(list, MIN(json_array_size(states), MAX_PROCESSES));
    for (unsigned i = 0; i < list->len; i++) {
        if (!read_process(json_array_get(states, i), &g_array_index(list, HdGuestProcess, i),
                          error)) {
            return NULL;
        }
    }
    return reply ? g_steal_pointer(&list) : NULL;
}

/* Takes `fields`. */
static HD_WAITS json_t *ask(HdProcessRef ref, const char *operation, json_t *fields,
                            int64_t wait_ms, GError **error) {
    json_object_set_new(fields, "process", hd_json_text(ref.id, -1));
    json_object_set_new(fields, "root", json_boolean(ref.may_be_root));
    return hd_data_ask(ref.machine, operation, fields, wait_ms + HD_DATA_TIMEOUT_MS, error);
}

void hd_process_output_clear(HdProcessOutput *output) {
    g_clear_pointer(&output->outputs[0], g_bytes_unref);
    g_clear_pointer(&output->outputs[1], g_bytes_unref);
}

/* The size without a last character whose rest is still to come. */
static size_t whole_characters_bytes(const char *text, size_t size) {
    const char *last = size ? g_utf8_find_prev_char(text, text + size) : NULL;
    bool is_split =
        last && *last && g_utf8_get_char_validated(last, text + size - last) == (gunichar)-2;
    return is_split ? (size_t)(last - text) : size;
}

static HD_WAITS bool read_once(HdProcessRef ref, const HdOutputQuery *query, int64_t wait_ms,
                               HdProcessOutput *output, GError **error) {
    g_autoptr(json_t) reply =
        ask(ref, "output",
            json_pack("{s:I, s:I, s:I, s:I}", "stdout", (json_int_t)query->offsets[0], "stderr",
                      (json_int_t)query->offsets[1], "max_bytes", (json_int_t)query->max_bytes,
                      "wait_ms", (json_int_t)wait_ms),
            wait_ms, error);
    *output = (HdProcessOutput){0};
    if (!read_process(reply, &output->process, error)) {
        return false;
    }
    output->process.is_running |= json_is_true(json_object_get(reply, "more"));
    hd_data_outputs(reply, &output->outputs[0], &output->outputs[1]);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GBytes) given = output->outputs[i];
        size_t size = MIN(g_bytes_get_size(given), (size_t)query->max_bytes);
        if (query->is_text && output->process.is_running) {
            size = whole_characters_bytes(g_bytes_get_data(given, NULL), size);
        }
        int64_t asked = MIN(query->offsets[i], MAX_OFFSET);
        int64_t offset = json_integer_value(json_object_get(reply, stream_names[i]));
        offset = CLAMP(offset, asked, MAX_OFFSET);
        output->outputs[i] = g_bytes_new_from_bytes(given, 0, size);
        output->next_offsets[i] = offset + (int64_t)size;
        output->dropped_bytes += offset - asked;
    }
    return true;
}

/* The guest answers at once while half a character is all that is new. */
HD_WAITS bool hd_guest_process_read(HdProcessRef ref, const HdOutputQuery *query,
                                    HdProcessOutput *output, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(query->wait_ms);
    for (int64_t left_ms = query->wait_ms; read_once(ref, query, left_ms, output, error);) {
        left_ms = (deadline_us - g_get_monotonic_time()) / 1000 - SPLIT_CHARACTER_WAIT_MS;
        if (left_ms <= 0 || !output->process.is_running ||
            memcmp(output->next_offsets, query->offsets, sizeof query->offsets) != 0) {
            return true;
        }
        hd_process_output_clear(output);
        hd_task_sleep_ms(SPLIT_CHARACTER_WAIT_MS);
    }
    return false;
}

HD_WAITS bool hd_guest_process_write(HdProcessRef ref, GBytes *input, bool closes,
                                     HdTerminalSize new_size, GError **error) {
    json_t *fields = json_pack("{s:o*, s:b}", "input", hd_data_base64(input), "close", closes);
    add_terminal(fields, new_size);
    g_autoptr(json_t) reply = ask(ref, "input", fields, 0, error);
    return reply != NULL;
}

HD_WAITS bool hd_guest_process_signal(HdProcessRef ref, const char *signal, HdGuestProcess *process,
                                      GError **error) {
    g_autoptr(json_t) reply = ask(ref, "kill", json_pack("{s:s}", "signal", signal), 0, error);
    return read_process(reply, process, error);
}
