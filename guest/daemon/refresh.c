#include "guest/daemon/refresh.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define MAX_ENTROPY_BYTES 512
#define MACHINE_ID_DIGITS 32
#define MAX_TIME_MS (INT64_C(1) << 43)
#define OWN_ADDRESS "127.0.1.1"

static bool fail_errno(const char *action, const char *subject, GError **error) {
    return hd_fail(error, "cannot %s %s: %s", action, subject, g_strerror(errno));
}

/* Writes in place and without a sync: the file may be a mount point, and a restore is waiting. */
static bool overwrite(const char *path, const char *text, GError **error) {
    ssize_t length = (ssize_t)strlen(text);
    int fd = open(path, O_WRONLY | O_CREAT, 0644);
    if (fd < 0) {
        return fail_errno("open", path, error);
    }
    bool written = (write(fd, text, length) == length && ftruncate(fd, length) == 0) ||
                   fail_errno("write", path, error);
    close(fd);
    return written;
}

static bool overwrite_with_line(const char *path, const char *text, GError **error) {
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    return overwrite(path, line, error);
}

static bool set_clock(int64_t time_ms, GError **error) {
    struct timespec time = {time_ms / 1000, time_ms % 1000 * 1000000};
    return clock_settime(CLOCK_REALTIME, &time) == 0 || fail_errno("set", "the clock", error);
}

static bool reseed(const char *hex, GError **error) {
    int size = (int)strlen(hex) / 2;
    g_autofree struct rand_pool_info *pool = g_malloc(sizeof *pool + size);
    pool->entropy_count = size * 8;
    pool->buf_size = size;
    unsigned char *bytes = (unsigned char *)pool->buf;
    for (int i = 0; i < size; i++) {
        bytes[i] = g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]);
    }
    int fd = open("/dev/urandom", O_WRONLY);
    if (fd < 0) {
        return fail_errno("open", "/dev/urandom", error);
    }
    bool reseeded = (ioctl(fd, RNDADDENTROPY, pool) == 0 && ioctl(fd, RNDRESEEDCRNG) == 0) ||
                    fail_errno("reseed", "the random number generator", error);
    close(fd);
    return reseeded;
}

static bool name_in_hosts(const char *hostname, GError **error) {
    g_autofree char *before = NULL;
    g_file_get_contents("/etc/hosts", &before, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(before ? before : "", "\n", -1);
    g_autoptr(GString) after = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        bool ours =
            g_str_has_prefix(*line, OWN_ADDRESS) && g_ascii_isspace((*line)[strlen(OWN_ADDRESS)]);
        if (!ours && (**line || line[1])) {
            g_string_append_printf(after, "%s\n", *line);
        }
    }
    g_string_append_printf(after, OWN_ADDRESS "\t%s\n", hostname);
    return overwrite("/etc/hosts", after->str, error);
}

static bool set_hostname(const char *hostname, GError **error) {
    if (sethostname(hostname, strlen(hostname)) != 0) {
        return fail_errno("set", "the host name", error);
    }
    return overwrite_with_line("/etc/hostname", hostname, error) && name_in_hosts(hostname, error);
}

bool hd_refresh(const json_t *request, GError **error) {
    int64_t time_ms = 0;
    const char *entropy = NULL;
    const char *hostname = NULL;
    const char *machine_id = NULL;
    if (!hd_request_integer(request, "time_ms", 0, MAX_TIME_MS, &time_ms, error) ||
        !hd_request_word(request, "entropy", "0123456789abcdefABCDEF", 2 * MAX_ENTROPY_BYTES,
                         &entropy, error) ||
        !hd_request_word(request, "hostname", G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.",
                         HOST_NAME_MAX, &hostname, error) ||
        !hd_request_word(request, "machine_id", "0123456789abcdef", MACHINE_ID_DIGITS, &machine_id,
                         error)) {
        return false;
    }
    if (!*entropy || strlen(entropy) % 2 != 0) {
        return hd_fail(error, "entropy must be 1 to %d bytes in hexadecimal", MAX_ENTROPY_BYTES);
    }
    if (*machine_id && strlen(machine_id) != MACHINE_ID_DIGITS) {
        return hd_fail(error, "machine_id must have %d digits", MACHINE_ID_DIGITS);
    }
    /* Randomness first: setting the clock wakes programs whose timers have become due. */
    return reseed(entropy, error) && set_clock(time_ms, error) &&
           (!*hostname || set_hostname(hostname, error)) &&
           (!*machine_id || overwrite_with_line("/etc/machine-id", machine_id, error));
}
