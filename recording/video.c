/* One task feeds ffmpeg raw frames while the caller's passes its output on. Every frame is as large
 * as the recording's largest screen, and a smaller one lies in its middle. */
#include "recording/video.h"

#include "common/file.h"
#include "streaming/raster.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib-unix.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PRIVATE_GREY = 0x404040,
    DAMAGED_RED = 0xa00000,
    PLAIN_FRAMES = 2,
    PIECE_BYTES = 64 * 1024,
    PIPE_BYTES = 1024 * 1024,
    COMPLAINT_MAX_BYTES = 400,
    NICENESS = 10,
    SILENCE_MAX_MS = 5 * 60 * 1000,
};

typedef struct {
    HdWalk walk;
    int width;
    int height;
    uint32_t *canvas;
    int input;  /* ffmpeg's */
    int output; /* ffmpeg's */
    int complaints;
    GSubprocess *process;

    int64_t index; /* of the picture to draw */
    HdWhen when;
    HdFrame *frame; /* that is on the canvas */
    bool is_drawn;
    bool is_damaged; /* the step, or one of its pictures */

    GError *failure; /* in reading the recording */
    bool is_fed;
    HdCondition fed;
} Video;

static void video_clear(Video *video) {
    hd_walk_clear(&video->walk);
    g_free(video->canvas);
    hd_fd_close(&video->input);
    hd_fd_close(&video->output);
    hd_fd_close(&video->complaints);
    g_clear_object(&video->process);
    g_clear_pointer(&video->frame, hd_frame_unref);
    g_clear_error(&video->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Video, video_clear)

static size_t canvas_bytes(const Video *video) {
    return (size_t)video->width * video->height * sizeof *video->canvas;
}

/* H.264 wants even sides. */
static HD_WAITS bool measure(Video *video, GError **error) {
    g_auto(HdWalk) walk = video->walk;
    GError *failure = NULL;
    json_t *step;
    while ((step = hd_walk_next(&walk, &failure))) {
        int width = 0, height = 0, has_pictures = 0;
        json_unpack(step, "{s:b, s:{s:i, s:i}}", "pictures", &has_pictures, "screen", "width",
                    &width, "height", &height);
        video->width = MAX(video->width, has_pictures ? width + width % 2 : 0);
        video->height = MAX(video->height, has_pictures ? height + height % 2 : 0);
    }
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    return video->width > 0 ||
           hd_fail(error, HD_ERROR_CONFLICT, "the recording has no pictures to make a video of");
}

/* A `before` that equals the last `after` is idle time, and is cut. */
static void draw(void *data) {
    Video *video = data;
    g_autoptr(HdFrame) frame = hd_walk_picture(&video->walk, video->index, video->when,
                                               &video->is_damaged, &video->failure);
    video->is_drawn = frame && (frame != video->frame || video->when == HD_AFTER);
    if (!frame || frame == video->frame) {
        return;
    }
    HdPictureOptions options = {.cursor = true};
    int width = hd_frame_width(frame), height = hd_frame_height(frame);
    if (width > video->width || height > video->height) {
        double scale = MIN((double)video->width / width, (double)video->height / height);
        options.width = MAX(1, (int)(width * scale));
        options.height = MAX(1, (int)(height * scale));
    }
    g_autoptr(HdRaster) raster = hd_raster_new(frame, &options);
    uint32_t *corner = video->canvas + (video->height - raster->height) / 2 * video->width +
                       (video->width - raster->width) / 2;
    memset(video->canvas, 0, canvas_bytes(video));
    for (int y = 0; y < raster->height; y++) {
        memcpy(corner + (size_t)y * video->width, raster->rows[y], raster->width * sizeof *corner);
    }
    g_clear_pointer(&video->frame, hd_frame_unref);
    video->frame = g_steal_pointer(&frame);
}

static HD_WAITS bool send_canvas(const Video *video) {
    for (size_t done = 0; done < canvas_bytes(video);) {
        hd_task_wait_fd(video->input, G_IO_OUT, HD_NO_DEADLINE);
        ssize_t count =
            write(video->input, (char *)video->canvas + done, canvas_bytes(video) - done);
        if (count < 0 && errno != EAGAIN && errno != EINTR) {
            return false;
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

static HD_WAITS bool send_plain(Video *video, uint32_t colour) {
    g_clear_pointer(&video->frame, hd_frame_unref);
    for (size_t i = 0; i < (size_t)video->width * video->height; i++) {
        video->canvas[i] = colour;
    }
    bool ok = true;
    for (int i = 0; ok && i < PLAIN_FRAMES; i++) {
        ok = send_canvas(video);
    }
    return ok;
}

static HD_WAITS bool send_step(Video *video, const json_t *step) {
    const char *kind = json_string_value(json_object_get(step, "kind"));
    bool ok = !g_str_equal(kind, "private") || send_plain(video, PRIVATE_GREY);
    video->index = hd_step_index(step);
    video->is_damaged = g_str_equal(kind, "damaged");
    for (video->when = HD_BEFORE; ok && video->when <= HD_AFTER; video->when++) {
        hd_task_offload(draw, video);
        ok = !video->failure && (!video->is_drawn || send_canvas(video));
    }
    return ok && (!video->is_damaged || send_plain(video, DAMAGED_RED));
}

static HD_WAITS void feed(void *data) {
    Video *video = data;
    const json_t *step;
    while ((step = hd_walk_next(&video->walk, &video->failure)) && send_step(video, step)) {
    }
    hd_fd_close(&video->input);
    video->is_fed = true;
    hd_condition_notify(&video->fed);
}

/* Gives our end of a new pipe, which does not block. */
static int add_pipe(GSubprocessLauncher *launcher, bool is_input, GError **error) {
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error)) {
        return -1;
    }
    if (is_input) {
        g_subprocess_launcher_take_stdin_fd(launcher, ends[0]);
    } else {
        g_subprocess_launcher_take_stdout_fd(launcher, ends[1]);
    }
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    g_unix_set_fd_nonblocking(ends[is_input], TRUE, NULL);
    return ends[is_input];
}

/* A pipe cannot be rewound, so the MP4 is in fragments. */
static bool start_ffmpeg(Video *video, const char *program, GError **error) {
    g_autofree char *size = g_strdup_printf("%dx%d", video->width, video->height);
    // clang-format off
    const char *const *arguments = HD_STRINGS(
        program, "-hide_banner", "-loglevel", "error",
        "-f", "rawvideo", "-pixel_format", "bgr0", "-video_size", size, "-framerate", "2",
        "-i", "pipe:0",
        "-c:v", "libx264", "-preset", "veryfast", "-tune", "stillimage", "-crf", "20", "-g", "20",
        "-bf", "0", "-threads", "2", "-pix_fmt", "yuv420p", "-colorspace", "smpte170m",
        "-movflags", "frag_keyframe+empty_moov+default_base_moof", "-f", "mp4", "pipe:1");
    // clang-format on
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
    video->complaints = memfd_create("ffmpeg", MFD_CLOEXEC);
    if (video->complaints < 0) {
        return hd_fail_errno(error, "cannot start ffmpeg");
    }
    g_subprocess_launcher_take_stderr_fd(launcher, fcntl(video->complaints, F_DUPFD_CLOEXEC, 0));
    if ((video->input = add_pipe(launcher, true, error)) < 0 ||
        (video->output = add_pipe(launcher, false, error)) < 0 ||
        !(video->process = g_subprocess_launcher_spawnv(launcher, arguments, error))) {
        return false;
    }
    const char *pid = g_subprocess_get_identifier(video->process);
    if (pid) {
        setpriority(PRIO_PROCESS, (id_t)g_ascii_strtoull(pid, NULL, 10), NICENESS);
    }
    return true;
}

static HD_WAITS bool pass_on(Video *video, HdExportSink sink, GError **error) {
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    while (hd_task_wait_fd(video->output, G_IO_IN, hd_deadline_after_ms(SILENCE_MAX_MS))) {
        ssize_t count = read(video->output, piece, PIECE_BYTES);
        if (count == 0 || video->failure) {
            return true;
        }
        if (count < 0 && errno != EAGAIN && errno != EINTR) {
            return hd_fail_errno(error, "cannot read from ffmpeg");
        }
        if (count > 0 && !sink.write(piece, (size_t)count, sink.data, error)) {
            return false;
        }
    }
    return hd_fail(error, HD_ERROR_TIMEOUT, "ffmpeg gave nothing for %d s", SILENCE_MAX_MS / 1000);
}

static void reap(void *process) {
    g_subprocess_wait(process, NULL, NULL);
}

static bool check_outcome(Video *video, GError **error) {
    if (video->failure) {
        g_propagate_error(error, g_steal_pointer(&video->failure));
        return false;
    }
    if (g_subprocess_get_successful(video->process)) {
        return true;
    }
    char text[COMPLAINT_MAX_BYTES];
    ssize_t size = pread(video->complaints, text, sizeof text, 0);
    g_autofree char *complaint = g_utf8_make_valid(text, MAX(size, 0));
    return hd_fail(error, HD_ERROR_UNSUPPORTED, "ffmpeg, which must have libx264, failed: %s",
                   g_strstrip(complaint));
}

HD_WAITS bool hd_video_export(HdWalk start, HdExportSink sink, GError **error) {
    g_autofree char *program = g_find_program_in_path("ffmpeg");
    if (!program) {
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "MP4 needs ffmpeg on the service's host: install it, or export as jsonl");
    }
    g_auto(Video) video = {start, .input = -1, .output = -1, .complaints = -1};
    if (!measure(&video, error) || !start_ffmpeg(&video, program, error)) {
        return false;
    }
    video.canvas = g_malloc(canvas_bytes(&video));
    hd_task_start(feed, &video);
    bool ok = pass_on(&video, sink, error);
    if (!ok || video.failure) {
        g_subprocess_force_exit(video.process);
    }
    while (!video.is_fed) {
        hd_condition_wait(&video.fed, HD_NO_DEADLINE);
    }
    hd_task_offload(reap, video.process);
    return ok && check_outcome(&video, error);
}
