#include "desktop/network/gateway.h"

#include "common/file.h"
#include "common/json.h"
#include "common/task.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "gateway_resources.h"
#include "streaming/program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    PATIENCE_MS = 20000
};

struct HdGateway {
    char *directory;
    char *log_path;
    int fd;
    int process_fd;
    HdTraffic *traffic;
    HdLock sending;
    bool was_killed;
};

static HdGateway *gateway_new(const char *machine_directory) {
    HdGateway *gateway = g_rc_box_new0(HdGateway);
    gateway->directory = g_build_filename(machine_directory, "gateway", NULL);
    gateway->log_path = g_build_filename(gateway->directory, "log", NULL);
    gateway->fd = gateway->process_fd = -1;
    return gateway;
}

static void gateway_clear(void *data) {
    HdGateway *gateway = data;
    if (gateway->traffic) {
        munmap(gateway->traffic, sizeof(HdTraffic));
    }
    hd_fd_close(&gateway->fd);
    hd_fd_close(&gateway->process_fd);
    g_free(gateway->directory);
    g_free(gateway->log_path);
}

HdGateway *hd_gateway_ref(HdGateway *gateway) {
    return g_rc_box_acquire(gateway);
}

void hd_gateway_unref(HdGateway *gateway) {
    g_rc_box_release_full(gateway, gateway_clear);
}

static bool check_name(const HdEndpoint *endpoint) {
    return memchr(endpoint->name, '\0', sizeof endpoint->name) &&
           (!*endpoint->name || hd_host_name_is_valid(endpoint->name));
}

static HD_WAITS bool receive(HdGateway *gateway, HdWireMessage *message, int64_t deadline_us) {
    return hd_task_wait_fd(gateway->fd, G_IO_IN, deadline_us) && !gateway->was_killed &&
           recv(gateway->fd, message, sizeof *message, 0) == sizeof *message &&
           check_name(&message->path.asked) && check_name(&message->path.target);
}

HD_WAITS bool hd_gateway_receive(HdGateway *gateway, HdWireMessage *message) {
    return receive(gateway, message, HD_NO_DEADLINE);
}

HD_WAITS void hd_gateway_send(HdGateway *gateway, const HdWireMessage *message, int fd) {
    g_autoptr(HdLock) held = hd_lock_acquire(&gateway->sending);
    int64_t deadline_us = hd_deadline_after_ms(PATIENCE_MS);
    while (hd_socket_send_with_fd(gateway->fd, message, sizeof *message, fd) < 0 &&
           errno != EPIPE) {
        if (errno != EAGAIN || !hd_task_wait_fd(gateway->fd, G_IO_OUT, deadline_us)) {
            hd_gateway_kill(gateway);
            return;
        }
    }
}

/* The file is sealed, so that the gateway cannot shrink it under our mapping. */
static HD_WAITS bool greet(HdGateway *gateway) {
    hd_autofd int memory = memfd_create("traffic", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0 || ftruncate(memory, sizeof(HdTraffic)) < 0 ||
        fcntl(memory, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) < 0) {
        return false;
    }
    void *traffic = mmap(NULL, sizeof(HdTraffic), PROT_READ, MAP_SHARED, memory, 0);
    if (traffic == MAP_FAILED) {
        return false;
    }
    gateway->traffic = traffic;
    HdWireMessage hello = {HD_WIRE_HELLO, HD_GATEWAY_VERSION};
    hd_gateway_send(gateway, &hello, memory);
    return receive(gateway, &hello, hd_deadline_after_ms(PATIENCE_MS)) &&
           hello.kind == HD_WIRE_HELLO && hello.number == HD_GATEWAY_VERSION;
}

/* Not the directory's parents: they are gone if the machine has been ended meanwhile. */
static bool make_directory(const HdGateway *gateway, GError **error) {
    return hd_file_remove(gateway->directory, error) &&
           (mkdir(gateway->directory, 0700) == 0 ||
            hd_fail_errno(error, "cannot make %s", gateway->directory));
}

static HD_WAITS bool spawn(HdGateway *gateway, int frames_fd, const char *cgroup, GError **error) {
    hd_autofd int log = -1, listener = -1, program = -1;
    if (!make_directory(gateway, error) ||
        (log = hd_file_open(gateway->log_path, O_WRONLY | O_CREAT | O_APPEND, error)) < 0 ||
        (listener = hd_socket_listen(gateway->directory, "control", error)) < 0 ||
        (gateway->fd = hd_socket_connect(gateway->directory, "control", error)) < 0 ||
        (program = hd_program_open(hd_gateway_get_resource(), "/hotdesk/gateway/hotdesk-net",
                                   error)) < 0) {
        return false;
    }
    const int fds[] = {frames_fd, listener, program};
    HdProcessSpec spec = {HD_STRINGS("/proc/self/fd/" G_STRINGIFY(HD_GATEWAY_PROGRAM_FD)),
                          fds,
                          G_N_ELEMENTS(fds),
                          log,
                          .outlives_caller = true,
                          .cgroup = cgroup};
    gateway->process_fd = hd_process_start_watched(&spec, "hotdesk-net", error);
    return gateway->process_fd >= 0;
}

HD_WAITS HdGateway *hd_gateway_start(const char *machine_directory, int frames_fd,
                                     const char *cgroup, GError **error) {
    g_autoptr(HdGateway) gateway = gateway_new(machine_directory);
    if (!spawn(gateway, frames_fd, cgroup, error)) {
        return NULL;
    }
    if (!greet(gateway)) {
        g_autofree char *fate = hd_gateway_finish(gateway);
        hd_error_set(error, HD_ERROR_INTERNAL, "%s", fate ? fate : "hotdesk-net did not answer");
        return NULL;
    }
    return g_steal_pointer(&gateway);
}

HD_WAITS HdGateway *hd_gateway_adopt(const char *machine_directory) {
    g_autoptr(HdGateway) gateway = gateway_new(machine_directory);
    pid_t pid = hd_process_find(gateway->log_path);
    if (pid < 0 || (gateway->process_fd = hd_process_open(pid)) < 0) {
        return NULL;
    }
    gateway->fd = hd_socket_connect(gateway->directory, "control", NULL);
    if (gateway->fd < 0 || !greet(gateway)) {
        g_free(hd_gateway_finish(gateway));
        return NULL;
    }
    return g_steal_pointer(&gateway);
}

const HdTraffic *hd_gateway_traffic(const HdGateway *gateway) {
    return gateway->traffic;
}

void hd_gateway_kill(HdGateway *gateway) {
    gateway->was_killed = true;
    hd_process_kill(gateway->process_fd);
}

HD_WAITS char *hd_gateway_finish(HdGateway *gateway) {
    hd_process_kill(gateway->process_fd);
    int status = -1;
    g_autofree char *how = hd_process_wait(gateway->process_fd, &status);
    hd_autofd int log = hd_file_open(gateway->log_path, O_RDONLY, NULL);
    if (status == 0 || gateway->was_killed || log < 0) {
        return NULL;
    }
    g_autofree char *words = hd_process_last_words(log);
    return g_strdup_printf("hotdesk-net %s%s%s", how, *words ? ": " : "", words);
}
