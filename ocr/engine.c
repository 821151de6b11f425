#include "ocr/engine.h"

#include "common/file.h"
#include "common/task.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "ocr/wire.h"
#include "ocr_resources.h"
#include "streaming/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#define PROGRAM "/hotdesk/ocr/hotdesk-ocr"

enum {
    TIMEOUT_MS = 120000,
};

struct HdOcrEngine {
    char *language;
    int socket_fd;
    int process_fd;
};

static HD_WAITS bool transfer(HdOcrEngine *engine, GIOCondition direction, void *data, size_t size,
                              GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(TIMEOUT_MS);
    for (size_t done = 0; done < size;) {
        char *rest = (char *)data + done;
        ssize_t count =
            direction == G_IO_IN
                ? recv(engine->socket_fd, rest, size - done, MSG_DONTWAIT)
                : send(engine->socket_fd, rest, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EAGAIN) {
            return hd_fail(error, HD_ERROR_UNAVAILABLE,
                           "Tesseract ended while it read the screen; try again, with fewer "
                           "languages or a smaller region");
        } else if (!hd_task_wait_fd(engine->socket_fd, direction, deadline_us)) {
            return hd_fail(error, HD_ERROR_UNAVAILABLE, "Tesseract did not answer within %d s",
                           TIMEOUT_MS / 1000);
        }
    }
    return true;
}

/* A script's package is named by its ISO 15924 code, and a language's by its own. */
static char *package_of(const char *language) {
    static const char *const scripts[][2] = {
        {"Arabic", "arab"}, {"Cyrillic", "cyrl"}, {"Devanagari", "deva"}, {"Greek", "grek"},
        {"HanS", "hans"},   {"HanT", "hant"},     {"Hangul", "hang"},     {"Hebrew", "hebr"},
        {"Latin", "latn"},  {"Japanese", "jpan"}, {"Thai", "thai"},       {"Vietnamese", "viet"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        if (g_str_equal(language, scripts[i][0])) {
            return g_strconcat("tesseract-ocr-script-", scripts[i][1], NULL);
        }
    }
    return g_regex_match_simple("^[a-z]{3}(_[a-z]+)*$", language, 0, 0)
               ? g_strdelimit(g_strconcat("tesseract-ocr-", language, NULL), "_", '-')
               : NULL;
}

static HD_WAITS bool await_greeting(HdOcrEngine *engine, GError **error) {
    HdOcrGreeting greeting;
    if (!transfer(engine, G_IO_IN, &greeting, sizeof greeting, error)) {
        return false;
    }
    g_autofree char *missing = g_strndup(greeting.missing, sizeof greeting.missing);
    g_autofree char *installed = g_strndup(greeting.installed, sizeof greeting.installed);
    if (!*missing) {
        return true;
    }
    g_autofree char *package = package_of(missing);
    return hd_fail(error, HD_ERROR_UNSUPPORTED,
                   "the host cannot read the language \"%s\": %s%s (it has: %s)", missing,
                   package ? "install the Debian package "
                           : "give a code such as deu or a script such as Latin, from one of "
                             "Debian's packages ",
                   package ? package : "tesseract-ocr-*", *installed ? installed : "none");
}

static HD_WAITS bool spawn(HdOcrEngine *engine, GError **error) {
    hd_autofd int theirs = -1;
    hd_autofd int output = hd_file_open("/dev/null", O_WRONLY, error);
    hd_autofd int program =
        output >= 0 ? hd_program_open(hd_ocr_get_resource(), PROGRAM, error) : -1;
    if (program < 0 || !hd_socket_pair(&engine->socket_fd, &theirs, error)) {
        return false;
    }
    const int fds[] = {theirs, program};
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", HD_OCR_SERVICE_FD + 1);
    /* OpenMP's threads spin while they wait, and starve the guests. */
    const char *const argv[] = {"env", "OMP_THREAD_LIMIT=1", path, engine->language, NULL};
    HdProcessSpec spec = {argv, fds, G_N_ELEMENTS(fds), output, .confine = HD_CONFINE_FULLY};
    engine->process_fd = hd_process_start_watched(&spec, "Tesseract's process", error);
    return engine->process_fd >= 0;
}

HD_WAITS HdOcrEngine *hd_ocr_engine_start(const char *language, GError **error) {
    HdOcrEngine *engine = g_new(HdOcrEngine, 1);
    *engine = (HdOcrEngine){g_strdup(language), -1, -1};
    if (!spawn(engine, error) || !await_greeting(engine, error)) {
        g_clear_pointer(&engine, hd_ocr_engine_stop);
    }
    return engine;
}

HD_WAITS void hd_ocr_engine_stop(HdOcrEngine *engine) {
    if (engine->process_fd >= 0) {
        hd_process_kill(engine->process_fd);
        g_free(hd_process_wait(engine->process_fd, NULL));
    }
    hd_fd_close(&engine->process_fd);
    hd_fd_close(&engine->socket_fd);
    g_free(engine->language);
    g_free(engine);
}

bool hd_ocr_engine_has_language(const HdOcrEngine *engine, const char *language) {
    struct pollfd end = {engine->process_fd, POLLIN};
    return g_str_equal(engine->language, language) && poll(&end, 1, 0) == 0;
}

HD_WAITS GArray *hd_ocr_engine_read(HdOcrEngine *engine, GBytes *ink, int width, int height,
                                    GError **error) {
    HdOcrQuestion question = {(uint32_t)width, (uint32_t)height};
    uint32_t count = 0;
    if (!transfer(engine, G_IO_OUT, &question, sizeof question, error) ||
        !transfer(engine, G_IO_OUT, (void *)g_bytes_get_data(ink, NULL), g_bytes_get_size(ink),
                  error) ||
        !transfer(engine, G_IO_IN, &count, sizeof count, error)) {
        return NULL;
    }
    g_autoptr(GArray) page = hd_ocr_page_new();
    for (uint32_t i = 0; i < MIN(count, HD_OCR_LINE_MAX_WORDS); i++) {
        HdOcrWireWord answer;
        if (!transfer(engine, G_IO_IN, &answer, sizeof answer, error)) {
            return NULL;
        }
        int x0 = CLAMP(answer.x0, 0, width - 1), x1 = CLAMP(answer.x1, x0 + 1, width);
        answer.text[sizeof answer.text - 1] = '\0';
        if (*g_strstrip(answer.text)) {
            HdWord word = {g_utf8_make_valid(answer.text, -1), {x0, 0, x1 - x0, height}};
            g_array_append_val(page, word);
        }
    }
    return g_steal_pointer(&page);
}
