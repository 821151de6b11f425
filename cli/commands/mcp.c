/* `hotdesk mcp`: carries each line of standard input to the service's /mcp, and the replies back.
 * Each has a thread and a connection of its own, so a long call holds up nothing. */
#include "api/mcp/rpc.h"
#include "api/mcp/settings.h"
#include "cli/client/client.h"
#include "cli/commands.h"
#include "common/id.h"
#include "common/json_shape.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

/* More than the service takes, so that a cancellation gets through when it has its fill. */
#define MAX_THREADS (2 * HD_RPC_MAX_CALLS)
#define AWAIT_STEP_MS 20

typedef struct {
    const HdCall *call;
    json_t *query;
    HdId session;
    GMutex output;
    GAsyncQueue *accepted; /* gets an item for each message, once the service has it */
    int in_transit;        /* atomic */
} Bridge;

typedef struct {
    Bridge *bridge;
    json_t *message;
    HdRpc rpc; /* all zeroes for a list of messages */
    GString *unread;
    bool is_accepted;
} Transit;

static void say(Bridge *bridge, const json_t *message) {
    g_autofree char *line = hd_json_dump(message);
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&bridge->output);
    puts(line);
    fflush(stdout);
}

static void note_accepted(Transit *transit) {
    if (!transit->is_accepted) {
        transit->is_accepted = true;
        g_async_queue_push(transit->bridge->accepted, transit->bridge);
    }
}

static bool pass_on(Transit *transit, const char *text, size_t size) {
    g_autoptr(json_t) message = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
    bool is_rpc = json_is_array(message) || json_object_get(message, "jsonrpc");
    if (is_rpc) {
        say(transit->bridge, message);
    }
    return is_rpc;
}

/* The service writes each event on one line, and a plain reply without any line break. */
static void receive(const char *data, size_t size, void *context) {
    static const char event[] = "data: ";
    Transit *transit = context;
    GString *unread = transit->unread;
    note_accepted(transit);
    for (const char *end; (end = memchr(data, '\n', size)); size -= ++end - data, data = end) {
        g_string_append_len(unread, data, end - data);
        if (g_str_has_prefix(unread->str, event)) {
            pass_on(transit, unread->str + strlen(event), unread->len - strlen(event));
        }
        g_string_truncate(unread, 0);
    }
    g_string_append_len(unread, data, (gssize)size);
}

static void add_header(GStrvBuilder *headers, const char *name, const char *value) {
    if (!value) {
        return;
    }
    g_autofree char *plain =
        g_strcanon(g_strndup(value, 200), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/_-.", '?');
    g_autofree char *header = g_strconcat(name, ": ", plain, NULL);
    g_strv_builder_add(headers, header);
}

/* Accepting only events makes the service answer a call as soon as it has begun. */
static GStrv headers_for(const Transit *transit) {
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    add_header(headers, "Accept", "text/event-stream");
    add_header(headers, "Mcp-Session-Id", transit->bridge->session.text);
    add_header(headers, "MCP-Protocol-Version", transit->rpc.version);
    add_header(headers, "Mcp-Method", transit->rpc.method);
    add_header(headers, "Mcp-Name", transit->rpc.tool);
    return g_strv_builder_end(headers);
}

static bool send_message(Transit *transit, GError **error) {
    g_autoptr(HdCaller) caller = hd_caller_new(transit->bridge->call, error);
    g_auto(GStrv) headers = headers_for(transit);
    g_autoptr(json_t) query = json_deep_copy(transit->bridge->query);
    HdTransfer transfer = {"POST", "/mcp", query, transit->message};
    long status = caller ? hd_caller_stream(caller, &transfer, (const char *const *)headers,
                                            receive, transit, error)
                         : 0;
    const GString *reply = transit->unread;
    if (status == 0) {
        return false;
    }
    if (reply->len > 0 ? pass_on(transit, reply->str, reply->len) : status / 100 == 2) {
        return true;
    }
    g_autoptr(json_t) refusal = hd_json_parse(reply->str, reply->len, NULL);
    if (json_is_object(json_object_get(refusal, "error"))) {
        hd_json_to_error(json_object_get(refusal, "error"), error);
        return false;
    }
    return hd_fail(error, HD_ERROR_UNAVAILABLE,
                   "the answer had status %ld, and is not Hotdesk's: check HOTDESK_URL", status);
}

static void carry(void *data, void *unused) {
    g_autofree Transit *transit = data;
    g_autoptr(GError) failure = NULL;
    if (json_is_array(transit->message)) {
        note_accepted(transit); /* the service says nothing until the whole list is done */
    }
    if (!send_message(transit, &failure)) {
        if (transit->rpc.tool && transit->is_accepted && transit->unread->len == 0) {
            g_prefix_error(&failure, "it may have run, so look before you repeat it: ");
        }
        fprintf(stderr, "hotdesk: %s\n", failure->message);
        if (transit->rpc.id) {
            g_autoptr(json_t) reply = hd_rpc_failure(&transit->rpc, failure);
            say(transit->bridge, reply);
        }
    }
    note_accepted(transit);
    json_decref(transit->message);
    g_string_free(transit->unread, TRUE);
    g_atomic_int_add(&transit->bridge->in_transit, -1);
}

/* Returns once the service has the message, so that calls reach a desktop in the order written. */
static void take_line(Bridge *bridge, GThreadPool *threads, const GString *line) {
    HdRpc rpc = {0};
    g_autoptr(json_t) refusal = NULL;
    g_autoptr(json_t) message = NULL;
    g_autoptr(GError) failure = NULL;
    if (line->len > HD_RPC_MAX_BYTES) {
        refusal = hd_rpc_error(&rpc, HD_RPC_INVALID_REQUEST, "a message may have %zu MiB at most",
                               HD_RPC_MAX_BYTES >> 20);
    } else if (!hd_json_measure(line->str, line->len, NULL, &failure) ||
               !(message = hd_rpc_parse(line->str, line->len, &failure))) {
        refusal = hd_rpc_refuse(line->str, line->len, failure);
    } else if (!json_is_array(message)) {
        refusal = hd_rpc_read(message, &rpc);
    }
    if (refusal) {
        say(bridge, refusal);
        return;
    }
    Transit transit = {bridge, g_steal_pointer(&message), rpc, g_string_new(NULL)};
    g_atomic_int_inc(&bridge->in_transit);
    g_thread_pool_push(threads, g_memdup2(&transit, sizeof transit), NULL);
    g_async_queue_pop(bridge->accepted);
}

/* False at the end. Of a line that is too long, it keeps only enough to show that. */
static bool read_line(GString *line) {
    g_string_truncate(line, 0);
    int byte;
    while ((byte = getchar_unlocked()) != EOF && byte != '\n') {
        if (line->len <= HD_RPC_MAX_BYTES && (line->len > 0 || !g_ascii_isspace(byte))) {
            g_string_append_c(line, (char)byte);
        }
    }
    return byte != EOF || line->len > 0;
}

/* The end of input leaves calls to finish, unless nobody is left to read their replies. Then this
 * ends as any writer to a closed pipe does, and the service cancels them. */
static void await_replies(Bridge *bridge) {
    while (g_atomic_int_get(&bridge->in_transit) > 0) {
        if (poll(&(struct pollfd){.fd = fileno(stdout)}, 1, AWAIT_STEP_MS) > 0) {
            signal(SIGPIPE, SIG_DFL);
            raise(SIGPIPE);
        }
    }
}

static json_t *read_settings(HdCall *call, GError **error) {
    const char *desktop = hd_call_option(call, "desktop", NULL);
    const char *image = hd_call_option(call, "image", NULL);
    const char *size = hd_call_option(call, "size", NULL);
    const char *tools = hd_call_option(call, "tools", NULL);
    g_autoptr(GError) fault = NULL;
    if (!hd_mcp_settings_read(
            HD_FIELDS({"desktop", desktop}, {"image", image}, {"size", size}, {"tools", tools}),
            &(HdMcpSettings){0}, &fault)) {
        hd_call_misuse(call, error, "%s", fault->message);
        return NULL;
    }
    return json_pack("{s:s*, s:s*, s:s*, s:s*}", "desktop", desktop, "image", image, "size", size,
                     "tools", tools);
}

static bool run(HdCall *call, GError **error) {
    /* Other commands fall back on the admin's token, which no model should get by an oversight. */
    if (!hd_call_option_or_variable(call, "token", "HOTDESK_TOKEN")) {
        return hd_call_misuse(call, error,
                              "set HOTDESK_TOKEN to an identity's token, which `hotdesk identity "
                              "create NAME` prints");
    }
    g_autoptr(json_t) query = read_settings(call, error);
    g_autoptr(HdCaller) caller = query ? hd_caller_new(call, error) : NULL;
    if (!caller) {
        return false;
    }
    g_autoptr(GAsyncQueue) accepted = g_async_queue_new();
    Bridge bridge = {call, query, hd_id_new("mcp"), .accepted = accepted};
    GThreadPool *threads = g_thread_pool_new(carry, NULL, MAX_THREADS, FALSE, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    while (read_line(line)) {
        if (line->len > 0) {
            take_line(&bridge, threads, line);
        }
    }
    await_replies(&bridge);
    g_thread_pool_free(threads, FALSE, TRUE);
    return true;
}

const HdCommand hd_commands_mcp[] = {
    {
        .name = "mcp",
        .summary = "Serve MCP on standard input and output, for one identity",
        .details = "For an MCP host to start. The identity is the one whose token is in "
                   "HOTDESK_TOKEN, at the service in HOTDESK_URL. Its desktop is made when a tool "
                   "first needs it.",
        .options =
            HD_OPTIONS({"desktop", "NAME", "The desktop that tools default to (default)"},
                       {"image", "IMAGE", "What to make it from, if it is missing (desktop)"},
                       {"size", "WIDTHxHEIGHT", "Shrink pictures to fit this (1280x800)"},
                       {"tools", "SET", "all, or compact to save a model's context (all)"}),
        .uses = HD_USES_HOME | HD_USES_ADDRESS,
        .examples = HD_STRINGS("hotdesk mcp --token \"$TOKEN\"",
                               "hotdesk mcp --desktop ledger --size 1024x768"),
        .run = run,
    },
    {NULL},
};
