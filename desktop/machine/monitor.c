#include "desktop/machine/monitor.h"

#include "desktop/guest/capabilities.h"
#include "desktop/machine/pipeline.h"
#include "desktop/machine/serial.h"

/* `stop` waits for the disk, which a busy host can hold up for long. */
enum {
    COMMAND_TIMEOUT_MS = 60000
};

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

HdChannel *hd_port_channel(const HdPort *port) {
    return port->open == HD_WIRE_SERIAL ? port->serial : port->channel;
}

void hd_port_set_open(HdMachine *machine, HdPort *port, HdWire wire, bool open) {
    port->open = open ? port->open | (int)wire : port->open & ~(int)wire;
    port->has_answered = false;
    machine->lock_doubts++;
    if (port == &machine->guest) {
        hd_x_doubt(machine);
    }
    hd_capabilities_ask_soon(machine);
    if (!open) {
        hd_channel_interrupt(wire == HD_WIRE_SERIAL ? port->serial : port->channel);
    }
    hd_condition_notify(&machine->changed);
}

static void set_port(HdMachine *machine, const char *name, bool open) {
    HdPort *port = g_str_equal(name, "agent")   ? &machine->qga
                   : g_str_equal(name, "guest") ? &machine->guest
                   : g_str_equal(name, "data")  ? &machine->data
                                                : NULL;
    if (port && port->channel) {
        hd_port_set_open(machine, port, HD_WIRE_VIRTIO, open);
    }
}

static void announce(HdMachine *machine, HdMachineEvent event) {
    if (machine->listener) {
        machine->listener(event, machine->listener_data);
    }
}

static void set_stalled(HdMachine *machine, bool has_stalled) {
    bool was_stalled = machine->has_stalled;
    machine->has_stalled = has_stalled;
    if (has_stalled || was_stalled) {
        announce(machine, HD_MACHINE_STATUS_CHANGED);
    }
}

bool hd_machine_has_stalled(const HdMachine *machine) {
    return machine->has_stalled;
}

void hd_monitor_on_event(const json_t *message, void *data) {
    HdMachine *machine = data;
    const char *event = text_at(message, "event");
    const json_t *details = json_object_get(message, "data");
    if (g_str_equal(event, "MIGRATION")) {
        g_strlcpy(machine->migration, text_at(details, "status"), sizeof machine->migration);
        hd_condition_notify(&machine->changed);
    } else if (g_str_equal(event, "STOP")) {
        machine->paused_at_us = g_get_monotonic_time();
        set_stalled(machine, !machine->expects_stop);
    } else if (g_str_equal(event, "RESUME")) {
        machine->expects_stop = false;
        set_stalled(machine, false);
    } else if (g_str_equal(event, "VSERPORT_CHANGE")) {
        set_port(machine, text_at(details, "id"), json_is_true(json_object_get(details, "open")));
    } else if (g_str_equal(event, "SHUTDOWN") && json_is_true(json_object_get(details, "guest"))) {
        announce(machine, HD_MACHINE_POWERED_OFF);
    } else if (g_str_equal(event, "RESET")) {
        hd_serial_set_open(machine, false);
        announce(machine, HD_MACHINE_REBOOTED);
    } else if (g_str_equal(event, "BLOCK_IO_ERROR") &&
               g_str_equal(text_at(details, "action"), "stop")) {
        set_stalled(machine, true);
    }
}

/* QMP gives a full disk the same class as any other error, so only the text tells. */
static HdErrorCode code_of_qmp_error(const char *words) {
    return strstr(words, "No space left") ? HD_ERROR_DISK_FULL : HD_ERROR_MACHINE_FAILED;
}

struct HdSentCommand {
    HdMachine *machine;
    const char *command;
    HdChannelCall *call;
};

static HD_WAITS HdSentCommand *send_command(HdMachine *machine, const char *command,
                                            json_t *arguments, int fd) {
    machine->expects_stop |= g_str_equal(command, "stop") || g_str_equal(command, "migrate");
    json_t *request = json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
    HdSentCommand sent = {machine, command,
                          hd_channel_send(machine->monitor, request, fd, COMMAND_TIMEOUT_MS)};
    return g_memdup2(&sent, sizeof sent);
}

static HD_WAITS json_t *await_result(HdSentCommand *sent, GError **error) {
    HdMachine *machine = sent->machine;
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply = hd_channel_await(sent->call, &failure);
    json_t *result = json_object_get(reply, "return");
    if (result) {
        return json_incref(result);
    }
    if (reply) {
        const char *words = text_at(json_object_get(reply, "error"), "desc");
        hd_error_set(error, code_of_qmp_error(words), "QEMU refused %s: %.500s", sent->command,
                     words);
    } else if (hd_channel_is_closed(machine->monitor)) {
        hd_machine_fail_with_fate(machine, error);
    } else {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return NULL;
}

HD_WAITS HdSentCommand *hd_pipeline_send(HdMachine *machine, const char *command,
                                         json_t *arguments) {
    return send_command(machine, command, arguments, -1);
}

HD_WAITS bool hd_pipeline_await(HdSentCommand *sent, GError **error) {
    g_autoptr(json_t) result = await_result(sent, error);
    return result != NULL;
}

void hd_sent_command_free(HdSentCommand *sent) {
    hd_channel_call_free(sent->call);
    g_free(sent);
}

HD_WAITS json_t *hd_machine_ask(HdMachine *machine, const char *command, json_t *arguments, int fd,
                                GError **error) {
    /* QEMU reads ahead, and keeps only the descriptor that it read last. */
    g_autoptr(HdLock) held = fd >= 0 ? hd_lock_acquire(&machine->passing_fd) : NULL;
    g_autoptr(HdSentCommand) sent = send_command(machine, command, arguments, fd);
    return await_result(sent, error);
}

/* After a migration the disk is asleep, and only running wakes it: so it runs for an instant. */
static HD_WAITS bool continue_inhibited(HdMachine *machine, GError **error) {
    g_autofree char *status = hd_machine_status(machine, error);
    if (g_strcmp0(status, "postmigrate") != 0) {
        return status != NULL;
    }
    g_autoptr(json_t) result = hd_machine_ask(machine, "cont", NULL, -1, error);
    return result && hd_machine_tell(machine, "stop", NULL, error);
}

HD_WAITS bool hd_machine_tell(HdMachine *machine, const char *command, json_t *arguments,
                              GError **error) {
    if (machine->inhibition && g_str_equal(command, "cont")) {
        return continue_inhibited(machine, error);
    }
    g_autoptr(json_t) result = hd_machine_ask(machine, command, arguments, -1, error);
    if (g_str_equal(command, "cont")) {
        machine->expects_stop = false;
        /* It may have stopped by itself while we expected it to. */
        set_stalled(machine, machine->has_stalled || !result);
    }
    return result != NULL;
}

HD_WAITS bool hd_machine_pass_fd(HdMachine *machine, const char *name, int fd, GError **error) {
    g_autoptr(json_t) result =
        hd_machine_ask(machine, "getfd", json_pack("{s:s}", "fdname", name), fd, error);
    return result != NULL;
}

HD_WAITS char *hd_machine_pass_file(HdMachine *machine, int fd, GError **error) {
    g_autoptr(json_t) result = hd_machine_ask(machine, "add-fd", NULL, fd, error);
    if (!result) {
        return NULL;
    }
    return g_strdup_printf("/dev/fdset/%lld",
                           json_integer_value(json_object_get(result, "fdset-id")));
}

HD_WAITS char *hd_machine_status(HdMachine *machine, GError **error) {
    g_autoptr(json_t) result = hd_machine_ask(machine, "query-status", NULL, -1, error);
    return result ? g_strdup(text_at(result, "status")) : NULL;
}

HD_WAITS char *hd_machine_console(HdMachine *machine) {
    g_autoptr(json_t) result =
        hd_machine_ask(machine, "ringbuf-read",
                       json_pack("{s:s, s:i}", "device", "console", "size", 16384), -1, NULL);
    const char *text = json_is_string(result) ? json_string_value(result) : "";
    size_t length = strlen(text);
    return g_strstrip(g_utf8_make_valid(text + length - MIN(length, 2000), -1));
}

HD_WAITS bool hd_machine_read_ports(HdMachine *machine, GError **error) {
    g_autoptr(json_t) devices = hd_machine_ask(machine, "query-chardev", NULL, -1, error);
    size_t i;
    const json_t *device;
    json_array_foreach (devices, i, device) {
        set_port(machine, text_at(device, "label"),
                 json_is_true(json_object_get(device, "frontend-open")));
    }
    return devices && hd_serial_read(machine, error);
}

static HD_WAITS bool read_cpu_threads(HdMachine *machine, GError **error) {
    g_autoptr(json_t) cpus = hd_machine_ask(machine, "query-cpus-fast", NULL, -1, error);
    size_t i;
    const json_t *cpu;
    json_array_foreach (cpus, i, cpu) {
        pid_t thread = (pid_t)json_integer_value(json_object_get(cpu, "thread-id"));
        g_array_append_val(machine->cpu_threads, thread);
    }
    return cpus != NULL;
}

/* We send nothing out of band, but only with that capability does QEMU read ahead (pipeline.h). */
HD_WAITS bool hd_monitor_greet(HdMachine *machine, GError **error) {
    return hd_machine_tell(machine, "qmp_capabilities", json_pack("{s:[s]}", "enable", "oob"),
                           error) &&
           read_cpu_threads(machine, error) && hd_machine_read_ports(machine, error) &&
           hd_disk_read_nodes(machine, error);
}
