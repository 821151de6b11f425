#include "api/payload.h"

enum {
    /* What is shorter is done sooner than a worker is woken. Callers' text may be all brackets,
     * while a long reply is a few long strings. */
    LONG_REQUEST_BYTES = 8 * 1024,
    LONG_REPLY_BYTES = 256 * 1024,
};

HD_WAITS GBytes *hd_payload_read(HdRequest *request, HdClaim *claim, size_t max_bytes,
                                 GError **error) {
    int64_t declared = hd_request_body_bytes(request);
    if (declared != HD_UNKNOWN_LENGTH) {
        return (uint64_t)declared > max_bytes || hd_claim_add(claim, (size_t)declared, error)
                   ? hd_request_read_all(request, max_bytes, error)
                   : NULL;
    }
    g_autoptr(GString) body = g_string_new(NULL);
    ssize_t count;
    while ((count = hd_request_read_into(request, body, max_bytes, error)) > 0 &&
           hd_claim_add(claim, (size_t)count, error)) {
    }
    return count == 0 ? g_string_free_to_bytes(g_steal_pointer(&body)) : NULL;
}

static HD_WAITS void run(HdTaskFunc func, void *job, bool is_long) {
    if (is_long) {
        hd_task_offload(func, job);
    } else {
        func(job);
    }
}

typedef struct {
    GBytes *text;
    HdParse parse;
    GError **error;
    size_t values;
    json_t *json;
} Parsing;

static void parse_text(void *data) {
    Parsing *job = data;
    job->json =
        job->parse(g_bytes_get_data(job->text, NULL), g_bytes_get_size(job->text), job->error);
}

static void measure_and_parse(void *data) {
    Parsing *job = data;
    if (hd_json_measure(g_bytes_get_data(job->text, NULL), g_bytes_get_size(job->text),
                        &job->values, job->error)) {
        parse_text(job);
    }
}

HD_WAITS json_t *hd_payload_parse(GBytes *text, HdParse parse, HdClaim *claim, bool keeps_order,
                                  GError **error) {
    size_t size = g_bytes_get_size(text);
    bool is_long = size > LONG_REQUEST_BYTES;
    g_autoptr(HdLock) held = is_long || keeps_order ? hd_lock_acquire(hd_claim_lock(claim)) : NULL;
    Parsing job = {text, parse, error};
    run(measure_and_parse, &job, is_long);
    g_autoptr(json_t) json = job.json;
    return json && hd_claim_add(claim, size + job.values * HD_JSON_VALUE_BYTES, error)
               ? g_steal_pointer(&json)
               : NULL;
}

HD_WAITS json_t *hd_payload_parse_reply(GBytes *reply, GError **error) {
    Parsing job = {reply, hd_json_parse, error};
    run(parse_text, &job, g_bytes_get_size(reply) > LONG_REPLY_BYTES);
    return job.json;
}

typedef struct {
    const json_t *json;
    GBytes *text;
} Printing;

static void print(void *data) {
    Printing *job = data;
    char *text = hd_json_dump(job->json);
    job->text = g_bytes_new_take(text, strlen(text));
}

HD_WAITS GBytes *hd_payload_print(const json_t *reply, size_t bulk_bytes) {
    Printing job = {reply};
    run(print, &job, bulk_bytes > LONG_REPLY_BYTES);
    return job.text;
}
