#include "service/service.h"

#include "api/changes.h"
#include "audit/retention.h"
#include "common/file.h"
#include "common/generation.h"
#include "common/home.h"
#include "desktop/host/cgroup.h"
#include "desktop/host/confine_probe.h"
#include "images/homes.h"
#include "service/erasure/erasure.h"
#include "service/jobs/jobs.h"
#include "service/routes.h"
#include "service/systemd.h"
#include "service/worker/worker.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A service that was just killed holds its lock until the kernel has taken it apart. */
    LOCK_PATIENCE_MS = 1000,
    LOCK_POLL_MS = 20,
    REJOIN_PAUSE_MS = 500,
    REUSED_BLOCK_BYTES = 16 * 1024 * 1024,
};

typedef struct {
    HdServiceOptions options;
    HdApi api;
    HdServer *server;
    HdWorker *worker; /* NULL on one host */
    bool is_stopping;
    HdStop stop;
    HdCondition stopping;
    GError *failure;
} Service;

static char *in_home(const Service *service, const char *name) {
    return g_build_filename(service->options.provisioner.home, name, NULL);
}

/* The descriptor stays open, and the lock held, until the process ends. */
static HD_WAITS bool lock_home(const Service *service, GError **error) {
    const char *home = service->options.provisioner.home;
    g_autofree char *path = in_home(service, HD_HOME_LOCK);
    int fd = hd_directory_make(home, error) ? hd_file_open(path, O_RDWR | O_CREAT, error) : -1;
    for (int waited_ms = 0; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0;
         waited_ms += LOCK_POLL_MS) {
        if (waited_ms >= LOCK_PATIENCE_MS) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "another service has the home %s: stop it, or give another --home",
                           home);
        }
        hd_task_sleep_ms(LOCK_POLL_MS);
    }
    g_autofree char *pid = g_strdup_printf("%10d\n", (int)getpid());
    if (fd >= 0) {
        hd_fd_write_at(fd, pid, strlen(pid), 0, path, NULL); /* which a full disk may refuse */
    }
    return fd >= 0;
}

pid_t hd_service_pid(const char *home) {
    g_autofree char *path = hd_home_path(home, HD_HOME_LOCK);
    hd_autofd int fd = hd_file_open(path, O_RDONLY, NULL);
    char text[16] = "";
    bool is_held = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
    return is_held && read(fd, text, sizeof text - 1) > 0 ? (pid_t)g_ascii_strtoll(text, NULL, 10)
                                                          : 0;
}

/* One launcher cannot see another's machines, and would take them for dead while they write on. */
static bool check_same_launcher(const Service *service, GError **error) {
    const HdServiceOptions *options = &service->options;
    g_autofree char *path = in_home(service, HD_HOME_LAUNCHER);
    g_autofree char *machines_path = in_home(service, HD_HOME_MACHINES);
    g_auto(GStrv) machines = hd_directory_list(machines_path);
    g_autofree char *flags =
        g_strconcat("--launcher ", options->launcher,
                    options->libvirt_uri ? " --libvirt-uri " : NULL, options->libvirt_uri, NULL);
    g_autofree char *earlier = NULL;
    if (g_file_get_contents(path, &earlier, NULL, NULL) && g_str_equal(earlier, flags)) {
        return true;
    }
    if (earlier && machines[0]) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "this home's desktops run under %s: give that again, or first end them with "
                       "`hotdesk serve %s --end-desktops`",
                       earlier, earlier);
    }
    return hd_file_replace(path, flags, strlen(flags), 0600, error);
}

/* Without a lease it could run a desktop that another worker has taken over. */
static bool check_not_a_worker(const Service *service, GError **error) {
    g_autofree char *path = in_home(service, HD_HOME_WORKER);
    return service->worker || service->options.ends_desktops ||
           !g_file_test(path, G_FILE_TEST_EXISTS) ||
           hd_fail(error, HD_ERROR_CONFLICT,
                   "this home belongs to a fleet: give --worker and the fleet's options");
}

/* A host that delegates none is the usual case, and `doctor` tells of it. */
static char *take_control_group(void) {
    g_autofree char *delegated = hd_cgroup_find_delegated(getpid(), NULL);
    g_autoptr(GError) failure = NULL;
    if (delegated && !hd_cgroup_take(delegated, &failure)) {
        g_warning("machines get no control groups: %s", failure->message);
        return NULL;
    }
    return g_steal_pointer(&delegated);
}

static HD_WAITS bool open_home(Service *service, GError **error) {
    HdServiceOptions *options = &service->options;
    HdProvisionerOptions *provisioner = &options->provisioner;
    HdApi *api = &service->api;
    return lock_home(service, error) && check_not_a_worker(service, error) &&
           check_same_launcher(service, error) &&
           (api->database =
                hd_generation_open(provisioner->home, &provisioner->database_is_verified, error)) &&
           hd_worker_reach(service->worker, HD_WORKER_DATABASE_OPEN, error) &&
           (api->identities = hd_identity_store_open_with(
                api->database, provisioner->home, options->master_key, hd_clock_now_ms(), error)) &&
           (api->audit = provisioner->audit =
                hd_audit_open(api->database, api->identities, provisioner->home, error)) &&
           hd_worker_reach(service->worker, HD_WORKER_IDENTITIES_OPEN, error) &&
           (provisioner->launcher =
                g_str_equal(options->launcher, "qemu")
                    ? hd_launcher_new_qemu()
                    : hd_launcher_new_libvirt(options->libvirt_uri, provisioner->home, error)) &&
           (api->provisioner =
                hd_provisioner_open(provisioner, api->database, api->identities, error));
}

/* Tells commands which certificate to expect. `certificate_path` is NULL when there is none. */
static void announce_certificate(const char *home, const char *certificate_path) {
    g_autofree char *announcement = hd_home_path(home, HD_HOME_CERTIFICATE);
    if (certificate_path) {
        g_autofree char *path = g_canonicalize_filename(certificate_path, NULL);
        g_file_set_contents_full(announcement, path, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                 NULL);
    } else {
        hd_file_remove(announcement, NULL);
    }
}

static HD_WAITS bool serve(Service *service, GError **error) {
    HdServiceOptions *options = &service->options;
    HdApi *api = &service->api;
    hd_image_homes_add(options->provisioner.images, options->provisioner.home);
    api->public_address = options->public_address;
    api->hub = hd_hub_new(&(HdHubOptions){api->provisioner, api->identities, api->database,
                                          api->audit, options->help_webhook},
                          error);
    api->recorder = api->hub ? hd_recorder_new(api->hub, &options->recorder, error) : NULL;
    api->jobs = api->recorder ? hd_jobs_new(api, error) : NULL;
    api->eraser = api->jobs ? hd_eraser_new(api->hub, api->recorder, api->jobs, error) : NULL;
    api->changes = api->eraser ? hd_changes_new(api->hub) : NULL;
    api->routes = hd_service_routes();
    api->edge = &service->options.edge;
    api->sign_on = options->sign_on;
    HdServerOptions *server = &options->server;
    server->handle = hd_api_handle;
    server->accept = hd_api_accept;
    server->data = api;
    if (!api->eraser || !hd_worker_reach(service->worker, HD_WORKER_WIRED, error) ||
        !(service->server = hd_server_new(server, error))) {
        return false;
    }
    const char *url = hd_server_url(service->server);
    if (!hd_worker_listen(service->worker, url, error)) {
        return false;
    }
    g_autofree char *url_path = in_home(service, HD_HOME_URL);
    const char *local_url = service->worker ? service->worker->local_url : url;
    g_autofree char *line = g_strconcat(local_url, "\n", NULL);
    announce_certificate(options->provisioner.home, server->tls_certificate);
    g_file_set_contents_full(url_path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    if (options->provisioner.accel == HD_ACCEL_TCG) {
        g_message("guests are emulated (TCG): that is slower than KVM, and no security boundary");
    }
    g_autoptr(json_t) about = json_pack("{s:s, s:s}", "version", HD_VERSION, "url", url);
    hd_audit_add_or_warn(api->audit, &(HdAuditEntry){.event = "service.start", .details = about});
    hd_task_start(hd_audit_run, api->audit);
    hd_audit_start_retention(api->audit, options->audit_retention_s);
    hd_jobs_start(api->jobs,
                  (HdJobsOptions){local_url, server->tls_certificate, options->job_webhook});
    hd_confine_warn();
    if (!options->worker || !options->worker->is_rejoining) {
        printf("listening on %s\n", url);
        fflush(stdout);
    }
    hd_systemd_say_ready();
    while (!service->is_stopping) {
        hd_condition_wait(&service->stopping, HD_NO_DEADLINE);
    }
    hd_jobs_close(api->jobs);
    hd_file_remove(url_path, NULL);
    announce_certificate(options->provisioner.home, NULL);
    hd_hub_close(api->hub);
    hd_recorder_close(api->recorder);
    g_clear_pointer(&service->server, hd_server_free);
    hd_audit_flush(api->audit);
    hd_audit_add_or_warn(api->audit, &(HdAuditEntry){.event = "service.stop"});
    hd_worker_close(service->worker);
    return true;
}

static void report_desktops(const Service *service) {
    const GPtrArray *desktops = hd_provisioner_desktops(service->api.provisioner);
    unsigned running = 0;
    for (guint i = 0; i < desktops->len; i++) {
        running += *hd_desktop_record(desktops->pdata[i])->machine_id.text != '\0';
    }
    if (running > 0) {
        g_message("stopped; %u %s on. The next start adopts them, and `hotdesk serve "
                  "--end-desktops` suspends them to disk",
                  running, running == 1 ? "desktop runs" : "desktops run");
    }
}

static HD_WAITS void open_and_serve(Service *service) {
    bool ends_desktops = service->options.ends_desktops;
    if (!ends_desktops && !service->options.errand) {
        service->options.provisioner.cgroup = take_control_group();
    }
    if ((service->options.worker &&
         !(service->worker = hd_worker_new(&service->options, &service->api, &service->failure))) ||
        !open_home(service, &service->failure)) {
        return;
    }
    const HdServiceOptions *options = &service->options;
    bool served = options->errand ? options->errand(service->api.provisioner, options->errand_data,
                                                    &service->failure)
                                  : ends_desktops || serve(service, &service->failure);
    hd_provisioner_close(service->api.provisioner,
                         ends_desktops || service->stop == HD_STOP_AND_END_DESKTOPS,
                         served ? &service->failure : NULL);
    hd_database_sync(service->api.database, NULL);
    hd_launcher_free(service->options.provisioner.launcher);
    report_desktops(service);
}

/* A worker whose lease has ended tries again for as long as the fleet is out of reach. */
static HD_WAITS void run(void *data) {
    Service *service = data;
    HdWorkerOptions *worker = service->options.worker;
    open_and_serve(service);
    if (worker && worker->is_rejoining && hd_error_is(service->failure, HD_ERROR_UNAVAILABLE)) {
        hd_service_stop(&service->api, HD_STOP_AND_REJOIN);
        hd_task_sleep_ms(REJOIN_PAUSE_MS);
    }
    if (worker) {
        worker->must_rejoin = service->stop == HD_STOP_AND_REJOIN;
    }
}

void hd_service_stop(HdApi *api, HdStop how) {
    Service *service = (Service *)((char *)api - offsetof(Service, api));
    if (!service->is_stopping || service->stop == HD_STOP_AND_REJOIN) {
        service->stop = how;
    }
    service->is_stopping = true;
    hd_condition_notify(&service->stopping);
}

static gboolean on_signal(void *data) {
    hd_service_stop(&((Service *)data)->api, HD_STOP);
    return G_SOURCE_CONTINUE;
}

static gboolean log_tasks(void *unused) {
    g_autoptr(GArray) tasks = hd_task_list();
    for (guint i = 0; i < tasks->len; i++) {
        const HdTaskInfo *task = &g_array_index(tasks, HdTaskInfo, i);
        hd_log(G_LOG_LEVEL_MESSAGE, "service.task",
               json_pack("{s:s, s:I, s:s?, s:s?, s:I}", "task", task->name, "age_ms",
                         (json_int_t)task->age_ms, "waits_for", task->waits_for, "awaited",
                         task->awaited, "waited_ms", (json_int_t)task->waited_ms),
               "task %u of %u", i + 1, tasks->len);
    }
    return G_SOURCE_CONTINUE;
}

/* Tasks that still wait point into the service, so it is left for the process's end to free. */
bool hd_service_run(const HdServiceOptions *options, GError **error) {
    Service *service = g_new(Service, 1);
    *service = (Service){*options};
    umask(0077);
    /* Each adopted machine needs descriptors, so this comes before the home is opened. */
    hd_server_raise_descriptor_limit(options->server.max_connections);
    /* Whole screens come and go all the time, and fresh memory for each would cost more in page
     * faults than the work on it does. */
    mallopt(M_MMAP_THRESHOLD, REUSED_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BLOCK_BYTES);
    /* Only the first arena can be trimmed to its end: each further one would keep its screens. */
    mallopt(M_ARENA_MAX, 1);
    hd_log_start(options->log);
    g_unix_signal_add(SIGTERM, on_signal, service);
    g_unix_signal_add(SIGINT, on_signal, service);
    g_unix_signal_add(SIGHUP, on_signal, service);
    g_unix_signal_add(SIGUSR1, log_tasks, NULL);
    hd_task_run(run, service);
    if (service->api.database) {
        hd_database_close(service->api.database);
    }
    if (service->failure) {
        g_propagate_error(error, g_steal_pointer(&service->failure));
        return false;
    }
    return true;
}
