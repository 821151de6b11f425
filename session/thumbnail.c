#include "session/thumbnail.h"

#include "common/file.h"
#include "session/private.h"

enum {
    HEAD_START_MS = 20, /* the caller that gets the reply needs the processors first */
    WIDTH = 320,
    MAX_BYTES = 1024 * 1024,
};

typedef struct {
    HdFrame *frame;
    char *path;
} Thumbnail;

static char *path_of(HdProvisioner *provisioner, const HdSnapshot *snapshot) {
    g_autofree char *directory = hd_snapshot_directory(provisioner, snapshot);
    return g_build_filename(directory, "thumbnail.jpg", NULL);
}

static void write_thumbnail(void *data) {
    const Thumbnail *thumbnail = data;
    int height = CLAMP(hd_frame_height(thumbnail->frame) * WIDTH / hd_frame_width(thumbnail->frame),
                       1, WIDTH);
    g_autoptr(GBytes) picture = hd_picture_encode(
        thumbnail->frame, &(HdPictureOptions){.width = WIDTH, .height = height}, NULL);
    if (picture) {
        g_file_set_contents_full(
            thumbnail->path, g_bytes_get_data(picture, NULL), (gssize)g_bytes_get_size(picture),
            G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL);
    }
}

static HD_WAITS void save(void *data) {
    g_autofree Thumbnail *thumbnail = data;
    hd_task_sleep_ms(HEAD_START_MS);
    hd_task_offload(write_thumbnail, thumbnail);
    hd_frame_unref(thumbnail->frame);
    g_free(thumbnail->path);
}

void hd_thumbnail_save_soon(HdSession *session, const HdSnapshot *snapshot) {
    if (hd_session_may_see(session, NULL, NULL)) {
        Thumbnail thumbnail = {hd_screen_frame(hd_desktop_screen(session->desktop)),
                               path_of(session->hub->options.provisioner, snapshot)};
        hd_task_start(save, g_memdup2(&thumbnail, sizeof thumbnail));
    }
}

GBytes *hd_thumbnail_read(HdProvisioner *provisioner, const HdSnapshot *snapshot, GError **error) {
    g_autofree char *path = path_of(provisioner, snapshot);
    GBytes *picture = hd_file_read(path, MAX_BYTES, NULL);
    if (!picture) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "the snapshot has no thumbnail: it is very new, or the screen was private");
    }
    return picture;
}
