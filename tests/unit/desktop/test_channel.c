#include "common/file.h"
#include "common/json_shape.h"
#include "common/task.h"
#include "desktop/host/socket.h"
#include "desktop/machine/channel.h"
#include "tests/unit/unit.h"

enum {
    MAX_LINE_BYTES = 300000
};

static const HdChannelPeer peer = {"the peer", HD_ERROR_GUEST_UNAVAILABLE, MAX_LINE_BYTES, "", 0,
                                   100};

typedef struct {
    const char *answer; /* with ID for the request's id; NULL hangs up */
    int64_t timeout_ms;
    int theirs;
    json_t *reply;
    GError *failure;
} Exchange;

static void answer(void *data) {
    Exchange *exchange = data;
    char text[100];
    g_autoptr(json_t) request =
        json_loadb(text, (size_t)read(exchange->theirs, text, sizeof text), 0, NULL);
    if (!exchange->answer) {
        hd_fd_close(&exchange->theirs);
        return;
    }
    g_autofree char *id = hd_json_dump(json_object_get(request, "id"));
    g_autoptr(GString) lines = g_string_new(exchange->answer);
    g_string_replace(lines, "ID", id, 0);
    hd_fd_write(exchange->theirs, lines->str, lines->len, "the answer", NULL);
}

static HD_WAITS void call(void *data) {
    Exchange *exchange = data;
    int ours = -1;
    hd_socket_pair(&ours, &exchange->theirs, NULL);
    HdChannel *channel = hd_channel_new(ours, &peer, NULL, NULL);
    HdWork *answering = hd_work_start(answer, exchange);
    exchange->reply =
        hd_channel_call(channel, json_object(), -1, exchange->timeout_ms, &exchange->failure);
    hd_work_finish(answering);
    hd_channel_free(channel);
    hd_fd_close(&exchange->theirs);
}

static void stale_broken_and_overlong_lines_are_passed_over(void **state) {
    g_autofree char *padding = g_strnfill(MAX_LINE_BYTES, ' ');
    g_autofree char *lines =
        g_strconcat("half a li\xff\n[]\n{\"id\":-1,\"is\":\"stale\"}\n{\"id\":ID,", padding,
                    "\"is\":\"overlong\"}\n\n{\"id\":ID,\"is\":\"right\"}\n", NULL);
    Exchange exchange = {lines, 60000};
    hd_task_run(call, &exchange);
    assert_string_equal(json_string_value(json_object_get(exchange.reply, "is")), "right");
    json_decref(exchange.reply);
}

static void only_an_awaited_reply_of_a_bounded_size_brings_a_payload(void **state) {
    Exchange exchange = {
        "{\"id\":-1,\"bytes\":90}\n{\"id\":ID,\"bytes\":101}\n{\"id\":ID,\"bytes\":-1}\n"
        "{\"id\":ID,\"bytes\":5}\n{}\n\xff\n\n",
        60000};
    hd_task_run(call, &exchange);
    assert_string_equal(json_string_value(json_object_get(exchange.reply, "payload")),
                        "{}\n\xff\n");
    json_decref(exchange.reply);
}

static void long_lines_keep_their_place_among_short_ones(void **state) {
    g_autofree char *padding = g_strnfill(MAX_LINE_BYTES - 100, ' ');
    const char *const forms[][2] = {
        {"{\"id\":ID,", "\"is\":\"first\"}\n{\"id\":ID,\"is\":\"second\"}\n"},
        {"{\"id\":-1,", "\"is\":\"stale\"}\n{\"id\":ID,\"is\":\"first\"}\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *lines =
            g_strconcat("{", padding, "}\n", forms[i][0], padding, forms[i][1], NULL);
        Exchange exchange = {lines, 60000};
        hd_task_run(call, &exchange);
        assert_string_equal(json_string_value(json_object_get(exchange.reply, "is")), "first");
        json_decref(exchange.reply);
    }
}

static void a_line_that_is_nested_too_deep_is_passed_over(void **state) {
    g_autofree char *opening = g_strnfill(HD_JSON_MAX_DEPTH, '[');
    g_autofree char *closing = g_strnfill(HD_JSON_MAX_DEPTH, ']');
    g_autofree char *lines =
        g_strconcat("{\"id\":ID,\"a\":", opening, closing, "}\n{\"id\":ID}\n", NULL);
    Exchange exchange = {lines, 60000};
    hd_task_run(call, &exchange);
    assert_int_equal(json_object_size(exchange.reply), 1);
    json_decref(exchange.reply);
}

static void silence_and_hanging_up_are_told_apart(void **state) {
    Exchange silent = {"", 50}, gone = {NULL, 60000};
    hd_task_run(call, &silent);
    assert_error(&silent.failure, HD_ERROR_GUEST_UNAVAILABLE, "did not answer within 0.05 s");
    hd_task_run(call, &gone);
    assert_error(&gone.failure, HD_ERROR_GUEST_UNAVAILABLE, "went away");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stale_broken_and_overlong_lines_are_passed_over),
        cmocka_unit_test(only_an_awaited_reply_of_a_bounded_size_brings_a_payload),
        cmocka_unit_test(long_lines_keep_their_place_among_short_ones),
        cmocka_unit_test(a_line_that_is_nested_too_deep_is_passed_over),
        cmocka_unit_test(silence_and_hanging_up_are_told_apart),
    };
    json_set_alloc_funcs(g_malloc, g_free);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
