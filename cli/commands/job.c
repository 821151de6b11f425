/* Jobs: storing flows in the service, and starting their runs. */
#include "cli/commands/job.h"

#include "cli/commands.h"
#include "flows/bundle.h"

#define JOB_PATH "/v1/identities/{0}/jobs/{1}"

#define SETTINGS                                                                                   \
    {"desktops", "LIST", "The names of the identity's desktops that share the rows"},              \
        {"schedule", "CRON", "When it starts, as \"30 2 * * mon-fri\", or none"},                  \
        {"time-zone", "NAME", "Of the schedule, as Europe/Berlin; at first UTC"},                  \
        {"catch-up", "SECONDS", "How late a missed start may still be made; at first 1h"},         \
        {"keep-for", "SECONDS", "How long runs are kept; at first 365d. 0 is for ever"}, {         \
        "paused", NULL, "The schedule starts nothing"                                              \
    }

static bool add_flow(HdCall *call, const char *path, json_t *fields, GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    return hd_remote_set_text(call, fields, "flow", name, error) &&
           json_object_set_new(fields, "files", hd_bundle_gather(path, error)) == 0;
}

static bool store_job(HdCall *call, GError **error) {
    const char *path = hd_call_option(call, "flow", hd_call_argument(call, 2));
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (g_strcmp0(hd_call_option(call, "schedule", NULL), "none") == 0) {
        json_object_set_new(fields, "schedule", json_null());
    }
    return fields && (!path || add_flow(call, path, fields, error)) &&
           hd_remote_print(call, hd_remote_send(call, fields, NULL, NULL, error));
}

static bool show_job(HdCall *call, GError **error) {
    json_t *job = hd_remote_send(call, NULL, NULL, NULL, error);
    if (!hd_call_has(call, "json")) {
        json_object_del(job, "files");
    }
    return hd_remote_print(call, job);
}

static bool start_run(HdCall *call, GError **error) {
    const char *path = hd_call_argument(call, 2);
    g_autofree char *name = path && !g_str_equal(path, "-") ? g_path_get_basename(path) : NULL;
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    json_object_del(fields, "wait");
    json_object_set_new(fields, "file_name", name ? hd_json_text(name, -1) : NULL);
    g_autoptr(json_t) run =
        fields ? hd_remote_send(call, fields, path ? path : "/dev/null", NULL, error) : NULL;
    return run && hd_call_has(call, "wait")
               ? hd_run_await(call, json_string_value(json_object_get(run, "id")), error)
               : hd_remote_print(call, g_steal_pointer(&run));
}

const HdCommand hd_commands_job[] = {
    {
        .name = "job set",
        .summary = "Store a flow, for the service to run",
        .arguments = "IDENTITY JOB FLOW",
        .details =
            "The flow's sub-flows are stored with it. A job of that name keeps its runs, and\n"
            "gets all its settings anew. --desktops is required.",
        .options = HD_OPTIONS(SETTINGS),
        .examples = HD_STRINGS("hotdesk job set erp bills bills.yaml --desktops default",
                               "hotdesk job set erp bills bills.yaml --desktops a,b "
                               "--schedule \"0 2 * * *\" --time-zone Europe/Berlin"),
        HD_REMOTE_WITH(store_job, "PUT", JOB_PATH),
    },
    {
        .name = "job update",
        .summary = "Change some of a job's settings, or its flow",
        .arguments = "IDENTITY JOB",
        .options = HD_OPTIONS({"flow", "FILE", "In place of the stored flow"}, SETTINGS,
                              {"no-paused", NULL, "Follow the schedule again"}),
        .examples = HD_STRINGS("hotdesk job update erp bills --flow bills.yaml",
                               "hotdesk job update erp bills --paused"),
        HD_REMOTE_WITH(store_job, "PATCH", JOB_PATH),
    },
    {
        .name = "job list",
        .summary = "List jobs",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Only this identity's"}),
        .examples = HD_STRINGS("hotdesk job list"),
        HD_REMOTE(
            "GET", "/v1/jobs",
            HD_STRINGS("identity", "name", "desktops", "schedule", "time_zone", "next_start_at")),
    },
    {
        .name = "job show",
        .summary = "Show a job; with --json, its files too",
        .arguments = "IDENTITY JOB",
        .examples = HD_STRINGS("hotdesk job show erp bills"),
        HD_REMOTE_WITH(show_job, "GET", JOB_PATH),
    },
    {
        .name = "job start",
        .summary = "Start a run of a job, on a CSV file or a workbook",
        .arguments = "IDENTITY JOB [FILE]",
        .details = "FILE may be - for standard input. A flow without rows takes none.",
        .options = HD_OPTIONS(
            {"scheduled", NULL, "Not now, but at the job's next scheduled time"},
            {"wait", NULL, "Follow the run to its end, as \"run wait\" does"},
            {"sheet", "NAME", "Of the workbook, if several have the flow's columns"},
            {"encoding", "NAME", "Of the CSV file, unless it is Unicode or Windows-1252"},
            {"retry-failed", NULL, "Key the rows that failed in an earlier run again"},
            {"new-batch", NULL, "Unknown rows are new, and no corrections of rows that have gone"}),
        .examples = HD_STRINGS("hotdesk job start erp bills may.xlsx --wait",
                               "hotdesk job start erp bills june.xlsx --scheduled"),
        HD_REMOTE_WITH(start_run, "POST", JOB_PATH "/runs"),
    },
    {
        .name = "job delete",
        .summary = "Delete a job, its runs, and what it knows of the rows that were keyed",
        .arguments = "IDENTITY JOB",
        .examples = HD_STRINGS("hotdesk job delete erp bills"),
        HD_REMOTE("DELETE", JOB_PATH, .note = "Deleted."),
    },
    {
        .name = "job runner",
        .summary = "Be the process of one run; only the service starts this",
        .examples = HD_STRINGS("hotdesk job runner"),
        .run = hd_job_runner_run,
    },
    {NULL},
};
