/* The `serve` command's options. */
#include "cli/command.h"
#include "cli/commands/serve_edge.h"
#include "cli/fleet_options.h"
#include "service/service.h"
#include "service/sign_on/sign_on.h"
#include "session/webhook.h"

enum {
    DEFAULT_POOL_SIZE = 1,
    MAX_POOL_SIZE = 100,
    DEFAULT_LEASE_S = 30,
    MIN_LEASE_S = 3,
    MAX_LEASE_S = 3600,
    DEFAULT_RECORDING_RETENTION_S = 30 * 24 * 60 * 60,
};

#define REJOINING_VARIABLE "HOTDESK_REJOINING"
#define DEFAULT_DISK_RESERVE_BYTES ((int64_t)1024 * 1024 * 1024)
#define DEFAULT_RECORDING_LIMIT_BYTES ((int64_t)2 * 1024 * 1024 * 1024)

static bool read_launcher(HdCall *call, HdServiceOptions *options, GError **error) {
    options->libvirt_uri = hd_call_option(call, "libvirt-uri", NULL);
    options->launcher = hd_call_option(call, "launcher", options->libvirt_uri ? "libvirt" : "qemu");
    if (!g_strv_contains(HD_STRINGS("qemu", "libvirt"), options->launcher)) {
        return hd_call_misuse(call, error, "--launcher takes qemu or libvirt, not \"%s\"",
                              options->launcher);
    }
    return !options->libvirt_uri || g_str_equal(options->launcher, "libvirt") ||
           hd_call_misuse(call, error, "--libvirt-uri goes with --launcher libvirt");
}

static bool read_recording(HdCall *call, HdServiceOptions *options, GError **error) {
    HdRecorderOptions *recorder = &options->recorder;
    *recorder =
        (HdRecorderOptions){hd_call_has(call, "no-recording"), DEFAULT_RECORDING_RETENTION_S,
                            DEFAULT_RECORDING_LIMIT_BYTES, options->provisioner.disk_reserve_bytes};
    return hd_call_seconds(call, "recording-retention", &recorder->retention_s, error) &&
           hd_call_bytes(call, "recording-limit", &recorder->limit_bytes, error);
}

static bool read_worker(HdCall *call, const char *launcher, HdWorkerOptions *worker,
                        GError **error) {
    *worker = (HdWorkerOptions){hd_call_option(call, "worker", NULL),
                                hd_call_option(call, "advertise", NULL), DEFAULT_LEASE_S,
                                hd_call_has(call, "wait-for-machines"),
                                .is_rejoining = g_getenv(REJOINING_VARIABLE)};
    if (!worker->name) {
        return !(worker->advertise || hd_call_has(call, "database") ||
                 hd_call_has(call, "lease")) ||
               hd_call_misuse(call, error, "a fleet's options go with --worker NAME");
    }
    if (!g_str_equal(launcher, "qemu")) {
        return hd_call_misuse(
            call, error, "a worker needs --launcher qemu, as libvirt's machines cannot be fenced");
    }
    g_setenv(REJOINING_VARIABLE, "1", TRUE); /* for when this process starts anew */
    HdAddress address;
    return hd_name_check(worker->name, "worker name", error) &&
           (!worker->advertise || hd_address_parse(worker->advertise, &address, error)) &&
           hd_call_seconds(call, "lease", &worker->lease_s, error) &&
           ((worker->lease_s >= MIN_LEASE_S && worker->lease_s <= MAX_LEASE_S) ||
            hd_call_misuse(call, error, "--lease takes %d to %d seconds", MIN_LEASE_S,
                           MAX_LEASE_S)) &&
           hd_call_fleet(call, &worker->fleet, error);
}

static bool serve(HdCall *call, GError **error) {
    HdServiceOptions options = {
        .provisioner = {hd_call_home(call), hd_call_images(call),
                        .disk_reserve_bytes = DEFAULT_DISK_RESERVE_BYTES},
        .help_webhook = hd_call_option(call, "help-webhook", NULL),
        .job_webhook = hd_call_option(call, "job-webhook", NULL),
        .master_key = hd_call_master_key(call),
        .ends_desktops = hd_call_has(call, "end-desktops"),
    };
    HdProvisionerOptions *provisioner = &options.provisioner;
    const char *public_url = hd_call_option(call, "public-url", NULL);
    HdAddress public_address;
    HdWorkerOptions worker;
    int64_t pool_size = DEFAULT_POOL_SIZE;
    if (!read_launcher(call, &options, error) ||
        !hd_call_int(call, "pool", 0, MAX_POOL_SIZE, &pool_size, error) ||
        !hd_call_bytes(call, "memory-limit", &provisioner->memory_limit_bytes, error) ||
        !hd_call_bytes(call, "disk-reserve", &provisioner->disk_reserve_bytes, error) ||
        !hd_call_seconds(call, "idle-suspend-after", &provisioner->idle_suspend_s, error) ||
        !hd_call_seconds(call, "snapshot-retention", &provisioner->snapshot_retention_s, error) ||
        !hd_call_seconds(call, "audit-retention", &options.audit_retention_s, error) ||
        !read_recording(call, &options, error) || !hd_serve_read_log(call, &options.log, error) ||
        !hd_accel_choose(hd_call_option(call, "accel", "auto"), &provisioner->accel, error) ||
        !hd_tracking_choose(hd_call_option(call, "write-tracking", "auto"), &provisioner->tracking,
                            error) ||
        (public_url && !hd_address_parse(public_url, &public_address, error)) ||
        (options.help_webhook && !hd_webhook_check(options.help_webhook, error)) ||
        (options.job_webhook && !hd_webhook_check(options.job_webhook, error))) {
        return false;
    }
    if (!read_worker(call, options.launcher, &worker, error)) {
        return false;
    }
    options.worker = worker.name ? g_memdup2(&worker, sizeof worker) : NULL;
    const char *sign_on_path = hd_call_option(call, "sign-on", NULL);
    if (sign_on_path && !(options.sign_on = hd_sign_on_open(sign_on_path, error))) {
        return false;
    }
    if (!hd_serve_read_edge(call, &options.server, &options.edge, error)) {
        g_strfreev(options.edge.hosts);
        g_strfreev(options.edge.origins);
        g_clear_pointer(&options.sign_on, hd_sign_on_free);
        return false;
    }
    options.public_address = public_url ? &public_address : NULL;
    provisioner->pool_size = options.ends_desktops ? 0 : (int)pool_size;
    bool ok = hd_service_run(&options, error);
    if (options.worker && options.worker->must_rejoin) {
        g_clear_error(error);
        hd_call_set_exit_code(call, HD_EXIT_START_ANEW);
        return true;
    }
    return ok;
}

const HdCommand hd_command_serve = {
    .name = "serve",
    .summary = "Run the service",
    .details =
        "It prints \"listening on URL\" when it is ready. Stopping it leaves desktops running,\n"
        "and the next start adopts them.",
    .options = HD_OPTIONS(
        HD_EDGE_OPTIONS,
        {"sign-on", "FILE", "Single sign-on: the OpenID provider and its groups, as YAML"},
        {"max-identity-connections", "N", "Sockets and running requests of one identity; 2048"},
        {"accel", "NAME", "auto, kvm or tcg; auto"}, {"launcher", "NAME", "qemu or libvirt; qemu"},
        {"libvirt-uri", "URI", "A local libvirt connection, in place of the embedded driver"},
        {"write-tracking", "NAME", "For snapshots: auto, userfaultfd, soft-dirty or off; auto"},
        {"pool", "N", "Desktops kept ready for each image; 1. With 0, no machine waits"},
        {"memory-limit", "BYTES", "For all desktops together, as 8G; what the host has free"},
        {"disk-reserve", "BYTES", "Refuse desktops and snapshots when less is free; 1G"},
        {"idle-suspend-after", "SECONDS", "For new desktops that do not say, as 30m; never"},
        {"snapshot-retention", "SECONDS", "For new snapshots that do not say, as 7d; for ever"},
        {"no-recording", NULL, "Record nothing new"},
        {"recording-retention", "SECONDS", "Remove recorded steps after this; 30d. 0 keeps them"},
        {"recording-limit", "BYTES", "For each identity's recordings; 2G. 0 is no limit"},
        {"audit-retention", "SECONDS", "Remove audit entries after this, as 365d; never"},
        {"help-webhook", "URL", "Gets a POST when an agent asks for a person"},
        {"job-webhook", "URL", "Gets a POST when a job's run ends"}, HD_LOG_OPTIONS,
        {"worker", "NAME", "Join a fleet as the worker of this name"},
        {"advertise", "URL", "Where routers reach this worker; where it listens"},
        {"lease", "SECONDS", "How long its guests run on without the fleet's database; 30"},
        {"wait-for-machines", NULL, "Another container runs `hotdesk machines`: do not start it"},
        HD_FLEET_OPTIONS,
        {"end-desktops", NULL, "Do not serve: suspend every desktop to disk, and exit"}),
    .uses = HD_USES_HOME | HD_USES_IMAGES | HD_USES_MASTER_KEY,
    .examples = HD_STRINGS("hotdesk serve", "hotdesk serve --home ./data --listen 127.0.0.1:0",
                           "hotdesk serve --pool 4 --idle-suspend-after 30m",
                           "hotdesk serve --end-desktops"),
    .run = serve,
};
