/* Giving an image to a fleet. */
#include "cli/commands/image.h"

#include "cli/fleet_options.h"
#include "cli/output.h"
#include "service/worker/replicas/push.h"
#include "service/worker/worker.h"

#include <stdio.h>

typedef struct {
    HdFleet fleet;
    const HdImage *image;
    GError **error;
    bool ok;
} Push;

static HD_WAITS void run_push(void *data) {
    Push *push = data;
    push->ok = hd_fleet_open(&push->fleet, push->error) &&
               hd_worker_migrate(&push->fleet, push->error) &&
               hd_push_image(&push->fleet, push->image, push->error);
}

bool hd_command_push(HdCall *call, GError **error) {
    Push push = {.error = error};
    if (!hd_call_fleet(call, &push.fleet, error)) {
        return false;
    }
    g_autoptr(HdImage) image =
        hd_image_open(hd_call_images(call), hd_call_argument(call, 0), NULL, error);
    push.image = image;
    if (image) {
        hd_task_run(run_push, &push);
    }
    hd_postgres_free(push.fleet.postgres);
    if (!image || !push.ok) {
        return false;
    }
    if (hd_call_has(call, "json")) {
        g_autoptr(json_t) description = hd_image_to_json(image);
        hd_output_reply(call, description, NULL);
    } else {
        printf("The fleet has the image %s: version %s.\n", image->name, image->version);
    }
    return true;
}
