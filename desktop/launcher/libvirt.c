#include "desktop/launcher/launcher.h"

#include "common/file.h"
#include "common/task.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "desktop/launcher/libvirt_connection.h"
#include "desktop/launcher/libvirt_directory.h"
#include "desktop/launcher/libvirt_wrapper/wrapper.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

G_STATIC_ASSERT(HD_WRAPPER_INHERITED == HD_INHERIT_COUNT);
G_STATIC_ASSERT(HD_WRAPPER_FIRST_FD == HD_PROCESS_FIRST_FD);

enum {
    NOBODY = 65534,
    MAX_DESTROYERS = 8,
};

typedef struct {
    HdLauncher launcher;
    HdLibvirt *libvirt;
    HdLibvirtAccount account;
    char *home;
    char *directory;
    char *wrapper;
    GThreadPool *destroyers; /* take domain names; nobody waits for them but `free` */
} Launcher;

typedef struct {
    HdLibvirt *libvirt;
    const char *xml;
    int listener;
    GError *error;
} Creation;

static void create(void *data) {
    Creation *creation = data;
    hd_libvirt_create(creation->libvirt, creation->xml, &creation->error);
    shutdown(creation->listener, SHUT_RDWR); /* ends the wait for a wrapper that never came */
}

static bool send_descriptors(int wrapper, const HdLaunch *launch) {
    int fds[HD_WRAPPER_FDS];
    memcpy(fds, launch->fds, sizeof launch->fds);
    fds[HD_INHERIT_COUNT] = launch->log_fd;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), fds, sizeof fds);
    return sendmsg(wrapper, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

/* Gives the wrapper's process id, which it keeps when it becomes QEMU, or -1. */
static HD_WAITS pid_t serve_wrapper(const Launcher *self, int listener, const HdLaunch *launch) {
    hd_task_wait_fd(listener, G_IO_IN, HD_NO_DEADLINE);
    hd_autofd int wrapper = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    shutdown(listener, SHUT_RDWR);
    struct ucred peer;
    bool served =
        wrapper >= 0 &&
        getsockopt(wrapper, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == self->account.user && peer.pid > 0 && send_descriptors(wrapper, launch);
    return served ? peer.pid : -1;
}

static void fail_with_last_words(const HdLaunch *launch, const GError *failure, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", launch->log_fd);
    hd_autofd int log = hd_file_open(path, O_RDONLY, NULL);
    g_autofree char *words = hd_process_last_words(log);
    hd_error_set(error, HD_ERROR_MACHINE_FAILED, "%s%s%s",
                 failure ? failure->message : "libvirt started QEMU without Hotdesk's wrapper",
                 *words ? "; QEMU said: " : "", words);
}

static HD_WAITS pid_t start_domain(const Launcher *self, const HdLaunch *launch, const char *socket,
                                   int listener, GError **error) {
    HdLibvirtDomain domain = {self->home, self->wrapper, socket,
                              hd_libvirt_is_system(self->libvirt) ? &self->account : NULL};
    g_autofree char *xml = hd_libvirt_domain_xml(&domain, launch);
    Creation creation = {self->libvirt, xml, listener};
    HdWork *work = hd_work_start(create, &creation);
    pid_t pid = serve_wrapper(self, listener, launch);
    hd_autofd int process = pid > 0 ? hd_process_open(pid) : -1;
    hd_work_finish(work);
    g_autoptr(GError) failure = creation.error;
    if (failure || pid < 0) {
        hd_process_kill(process);
        fail_with_last_words(launch, failure, error);
        return -1;
    }
    return pid;
}

static HD_WAITS pid_t start(HdLauncher *launcher, const HdLaunch *launch, GError **error) {
    const Launcher *self = (Launcher *)launcher;
    g_autofree char *socket = g_build_filename(self->directory, launch->machine_id, NULL);
    hd_autofd int listener = hd_socket_listen(self->directory, launch->machine_id, error);
    if (listener < 0) {
        return -1;
    }
    bool ready = (chmod(socket, 0600) == 0 && chown(socket, self->account.user, -1) == 0) ||
                 hd_fail_errno(error, "cannot give %s to QEMU's user", socket);
    pid_t pid = ready ? start_domain(self, launch, socket, listener, error) : -1;
    unlink(socket);
    return pid;
}

static void destroy(void *item, void *data) {
    g_autofree char *name = item;
    const Launcher *self = data;
    hd_libvirt_destroy(self->libvirt, name);
    hd_libvirt_directory_forget(self->directory, name);
}

static void end(HdLauncher *launcher, const char *machine_id, int process_fd) {
    const Launcher *self = (Launcher *)launcher;
    hd_process_kill(process_fd);
    g_autofree char *socket = g_build_filename(self->directory, machine_id, NULL);
    unlink(socket); /* left if a service was killed during the start */
    g_thread_pool_push(self->destroyers, hd_libvirt_domain_name(self->home, machine_id), NULL);
}

static void free_launcher(HdLauncher *launcher) {
    Launcher *self = (Launcher *)launcher;
    g_thread_pool_free(self->destroyers, FALSE, TRUE);
    g_autofree char *prefix = hd_libvirt_domain_name(self->home, "");
    if (self->libvirt && hd_libvirt_has_none(self->libvirt, prefix)) {
        hd_libvirt_directory_remove(self->home, self->directory);
    }
    g_clear_pointer(&self->libvirt, hd_libvirt_free);
    g_free(self->wrapper);
    g_free(self->directory);
    g_free(self->home);
    g_free(self);
}

/* As when QEMU is run directly, so that the service may signal it and read its memory. */
static HdLibvirtAccount choose_account(void) {
    if (geteuid() != 0) {
        return (HdLibvirtAccount){geteuid(), getegid()};
    }
    struct stat kvm;
    bool has_kvm_group = stat("/dev/kvm", &kvm) == 0 && kvm.st_gid != 0;
    return (HdLibvirtAccount){NOBODY, has_kvm_group ? kvm.st_gid : NOBODY};
}

typedef struct {
    Launcher *self;
    const char *uri;
    GError **error;
} Opening;

static void open_libvirt(void *data) {
    const Opening *opening = data;
    Launcher *self = opening->self;
    bool is_new = !hd_libvirt_directory_exists(self->home);
    self->directory = hd_libvirt_directory_open(self->home, opening->error);
    if (!self->directory) {
        return;
    }
    self->wrapper = g_build_filename(self->directory, HD_LIBVIRT_WRAPPER_NAME, NULL);
    g_autofree char *uri =
        opening->uri ? g_strdup(opening->uri)
                     : hd_libvirt_directory_embed(self->directory, &self->account, opening->error);
    self->libvirt = uri ? hd_libvirt_new(uri, self->wrapper, opening->error) : NULL;
    if (!self->libvirt && is_new) {
        hd_libvirt_directory_remove(self->home, self->directory);
    }
}

HD_WAITS HdLauncher *hd_launcher_new_libvirt(const char *uri, const char *home, GError **error) {
    if ((uri && !hd_libvirt_check_uri(uri, error)) || !hd_directory_make(home, error)) {
        return NULL;
    }
    /* Level 4 is errors only: the embedded driver would warn of our command line at each start. */
    g_setenv("LIBVIRT_DEBUG", "4", FALSE);
    Launcher *self = g_new(Launcher, 1);
    *self = (Launcher){
        .launcher = {"libvirt", start, end, free_launcher},
        .account = choose_account(),
        .home = g_canonicalize_filename(home, NULL),
        .destroyers = g_thread_pool_new(destroy, self, MAX_DESTROYERS, FALSE, NULL),
    };
    hd_task_offload(open_libvirt, &(Opening){self, uri, error});
    if (!self->libvirt) {
        free_launcher(&self->launcher);
        return NULL;
    }
    return &self->launcher;
}
