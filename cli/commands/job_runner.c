/* `hotdesk job runner`: the process of one run. It does what `flow run` does, on an order from the
 * service that started it (service/jobs/runner.c), which keeps its journal. */
#include "cli/commands/flow.h"
#include "cli/commands/job.h"
#include "desktop/host/process.h"
#include "flows/bundle.h"
#include "flows/input.h"
#include "flows/link.h"
#include "flows/plan.h"

#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    PATIENCE_MS = 120000,
};

typedef struct {
    HdLink link;
    HdMessage order;
    HdDestination service; /* it borrows from the order */
    HdFlow *flow;
    char *sheet_name;
    GPtrArray *rows;
    GPtrArray *lanes;
} Runner;

/* One of the run's desktops. It starts with that, so it is also the data of an HdFlowRemote. */
typedef struct {
    HdFlowDesktop desktop;
    HdLink *link;
    char *prefix; /* of its lines in the log */
    HdJournal *journal;
} Lane;

static void lane_free(void *data) {
    Lane *lane = data;
    hd_flow_desktop_clear(&lane->desktop);
    g_clear_pointer(&lane->journal, hd_journal_close);
    g_free(lane->prefix);
    g_free(lane);
}

static void runner_clear(Runner *runner) {
    g_ptr_array_unref(runner->lanes);
    g_clear_pointer(&runner->rows, g_ptr_array_unref);
    g_free(runner->sheet_name);
    g_clear_pointer(&runner->flow, hd_flow_free);
    hd_message_clear(&runner->order);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Runner, runner_clear)

static const char *text_of(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static bool is_ordered(const Runner *runner, const char *name) {
    return json_is_true(json_object_get(runner->order.fields, name));
}

static void say(const char *line, void *link) {
    hd_link_tell(link, json_pack("{s:s, s:o}", "ask", "say", "line", hd_json_text(line, -1)), NULL,
                 NULL);
}

static void report(const char *line, void *data) {
    const Lane *lane = data;
    g_autofree char *whole = g_strconcat(lane->prefix, line, NULL);
    say(whole, lane->link);
}

static bool is_stopped(void *data) {
    const Lane *lane = data;
    g_auto(HdMessage) reply = {0};
    return !hd_link_ask(lane->link, json_pack("{s:s}", "ask", "is_stopped"), NULL, &reply, NULL) ||
           json_is_true(json_object_get(reply.fields, "is_stopped"));
}

static bool fetch(void *data, const char *path, const char *local_path, GError **error) {
    Lane *lane = data;
    g_autoptr(GBytes) content = hd_flow_desktop_read_file(&lane->desktop, path, error);
    g_autofree char *name = g_path_get_basename(local_path);
    return content && hd_link_tell(lane->link,
                                   json_pack("{s:s, s:s, s:o}", "ask", "keep", "desktop",
                                             lane->desktop.id, "name", hd_json_text(name, -1)),
                                   content, error);
}

static bool load_files(Runner *runner, GError **error) {
    const json_t *order = runner->order.fields, *upload = json_object_get(order, "upload");
    runner->flow = hd_bundle_parse(text_of(order, "flow"), json_object_get(order, "files"), error);
    if (!runner->flow) {
        return false;
    }
    if (!runner->flow->steps[HD_SECTION_ROW] != !upload) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the job's flow has gained or lost its 'row' since this run was made");
    }
    const char *file_name = text_of(upload, "file_name");
    HdFlowInput input = {file_name ? file_name : "upload",
                         runner->order.content,
                         text_of(upload, "encoding"),
                         text_of(upload, "sheet"),
                         say,
                         &runner->link};
    runner->rows = upload ? hd_flow_read_rows(runner->flow, &input, &runner->sheet_name, error)
                          : hd_rows_new();
    return runner->rows != NULL;
}

static bool open_lane(Runner *runner, const char *name, bool is_alone, GError **error) {
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){{.service = &runner->service},
                   &runner->link,
                   is_alone ? g_strdup("") : g_strconcat(name, ": ", NULL)};
    g_ptr_array_add(runner->lanes, lane);
    HdFlowDesktop *desktop = &lane->desktop;
    g_autofree char *reference =
        g_strjoin("/", text_of(runner->order.fields, "identity"), name, NULL);
    if (!hd_flow_desktop_find(desktop, reference, error) ||
        !hd_flow_check(runner->flow, runner->rows, runner->sheet_name, desktop->target, error) ||
        !hd_flow_desktop_check_secrets(desktop, runner->flow, error) ||
        !hd_flow_desktop_claim(desktop, error)) {
        return false;
    }
    lane->journal = hd_link_journal(&runner->link, desktop->id);
    return true;
}

/* A flow without rows has nothing to share out. */
static bool open_lanes(Runner *runner, GError **error) {
    g_auto(GStrv) names = g_strsplit(text_of(runner->order.fields, "desktops"), ",", -1);
    guint count = runner->flow->steps[HD_SECTION_ROW] ? g_strv_length(names) : 1;
    bool ok = true;
    for (guint i = 0; ok && i < count; i++) {
        ok = open_lane(runner, names[i], count == 1, error);
    }
    return ok;
}

static bool plan(Runner *runner, GError **error) {
    g_autofree const char **places = g_new0(const char *, runner->lanes->len + 1);
    for (guint i = 0; i < runner->lanes->len; i++) {
        places[i] = ((const Lane *)runner->lanes->pdata[i])->desktop.place;
    }
    HdPlanOptions options = {runner->flow, places, is_ordered(runner, "retry_failed"),
                             is_ordered(runner, "new_batch"), is_ordered(runner, "outdated")};
    g_autoptr(HdJournal) journal = hd_link_journal(&runner->link, NULL);
    return hd_plan_make(journal, runner->rows, &options, error);
}

static bool key_rows(Runner *runner, GError **error) {
    g_autofree HdJob *jobs = g_new(HdJob, runner->lanes->len);
    for (guint i = 0; i < runner->lanes->len; i++) {
        Lane *lane = runner->lanes->pdata[i];
        jobs[i] = (HdJob){
            .flow = runner->flow,
            .remote = hd_flow_desktop_remote(&lane->desktop),
            .journal = lane->journal,
            .rows = runner->rows,
            .desktop_id = lane->desktop.id,
            .place = lane->desktop.place,
            .files_directory = ".",
            .setup = is_ordered(runner, "setup") ? HD_SETUP_ALWAYS : HD_SETUP_IF_NEEDED,
            .run_id = text_of(runner->order.fields, "run"),
            .patience_ms = PATIENCE_MS,
            .report = report,
            .is_stopped = is_stopped,
            .data = lane,
        };
        jobs[i].remote.download = fetch;
    }
    return hd_job_run(jobs, runner->lanes->len, error);
}

HD_WAITS_UNCHECKED bool hd_job_runner_run(HdCall *call, GError **error) {
    g_auto(Runner) runner = {{HD_PROCESS_FIRST_FD},
                             .lanes = g_ptr_array_new_with_free_func(lane_free)};
    struct stat link;
    if (fstat(runner.link.fd, &link) < 0 || !S_ISSOCK(link.st_mode)) {
        return hd_call_misuse(call, error,
                              "only the service starts this: see \"hotdesk job start\"");
    }
    prctl(PR_SET_NAME, "hotdesk-job");
    if (!hd_message_receive(runner.link.fd, &runner.order, error)) {
        return false;
    }
    const json_t *order = runner.order.fields;
    runner.service =
        (HdDestination){(char *)text_of(order, "url"), (char *)text_of(order, "token"),
                        .pinned_key = (char *)text_of(order, "pin"), .is_loopback = true};
    g_autoptr(GError) failure = NULL;
    bool ok = load_files(&runner, &failure) && open_lanes(&runner, &failure) &&
              plan(&runner, &failure) && key_rows(&runner, &failure);
    return hd_link_tell(
        &runner.link,
        json_pack("{s:s, s:o*}", "ask", "end", "failure", ok ? NULL : hd_json_error(failure)), NULL,
        error);
}
