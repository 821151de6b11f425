/* Machines that are started ahead of need. */
#include "provisioner/private.h"

#include "common/file.h"
#include "desktop/devices.h"
#include "desktop/guest.h"
#include "provisioner/admission.h"
#include "snapshots/files.h"
#include "snapshots/load.h"

#include <stdio.h>

enum {
    /* Whoever has just taken a machine needs the processors for its first moments. */
    HEAD_START_MS = 100,
    RETRY_AFTER_MS = 30000,
    WAITING_WHILE_BUSY = 2,
    BUSY_US = 60 * G_USEC_PER_SEC,
};

typedef struct {
    HdMachine *machine;
    HdLayer layer;
} Ready;

static void discard_ready(HdStock *stock, Ready *ready) {
    g_autofree char *path = hd_files_path(stock->provisioner->pool_directory, ready->layer.id.text);
    hd_file_remove(path, NULL);
    if (ready->machine) {
        hd_provisioner_retire(stock->provisioner, ready->machine);
    }
    g_free(ready);
}

void hd_stock_drop_ready(HdStock *stock) {
    for (Ready *ready; (ready = g_queue_pop_head(&stock->ready));) {
        discard_ready(stock, ready);
    }
}

HdMachine *hd_stock_take_ready(HdStock *stock, HdVolume *volume) {
    Ready *ready = g_queue_pop_head(&stock->ready);
    if (!ready) {
        return NULL;
    }
    g_autofree char *from = hd_files_path(stock->provisioner->pool_directory, ready->layer.id.text);
    g_autofree char *to = hd_files_path(volume->directory, ready->layer.id.text);
    HdMachine *machine = NULL;
    if (!hd_machine_fate(ready->machine) && rename(from, to) == 0) {
        machine = g_steal_pointer(&ready->machine);
        g_array_append_val(volume->layers, ready->layer);
    }
    discard_ready(stock, ready);
    hd_stock_fill(stock);
    return machine;
}

HdMachine *hd_shelf_take_waiting(HdStock *stock, HdShelf *shelf) {
    HdMachine *machine;
    while ((machine = g_queue_pop_head(&shelf->waiting)) && hd_machine_fate(machine)) {
        hd_provisioner_retire(stock->provisioner, machine);
    }
    return machine;
}

/* Under emulation, code is slow the first time that a process runs it. This runs what a new
 * desktop will be asked first. */
static bool warm_up(HdMachine *machine, GError **error) {
    return !hd_guest_is_present(machine) ||
           (hd_machine_tell(machine, "cont", NULL, error) &&
            hd_guest_refresh(machine, hd_id_new("dsk").text, error) &&
            hd_devices_tap_shift(machine, error) && hd_guest_sync(machine, true, NULL, error) &&
            hd_machine_tell(machine, "stop", NULL, error));
}

static bool add_ready(HdStock *stock, HdShelf *shelf, GError **error) {
    HdProvisioner *provisioner = stock->provisioner;
    g_autoptr(HdVolume) volume = hd_volume_new(stock->template, provisioner->pool_directory, NULL);
    if (!hd_volume_grow(volume, error)) {
        return false;
    }
    Ready *ready = g_new(Ready, 1);
    ready->layer = g_array_index(volume->layers, HdLayer, 0);
    ready->machine =
        hd_load_prepare(&provisioner->host, shelf->base, &stock->template->state->hardware, error);
    if (!ready->machine || !hd_load(ready->machine, shelf->base, NULL, volume, error) ||
        !warm_up(ready->machine, error) || !hd_machine_flush_screen(ready->machine, error)) {
        discard_ready(stock, ready);
        return false;
    }
    g_queue_push_tail(&stock->ready, ready);
    return true;
}

static bool add_waiting(HdStock *stock, HdShelf *shelf, GError **error) {
    HdMachine *machine = hd_load_prepare(&stock->provisioner->host, shelf->base,
                                         &stock->template->state->hardware, error);
    if (machine && g_ptr_array_find(stock->shelves, shelf, NULL)) {
        g_queue_push_tail(&shelf->waiting, machine);
    } else if (machine) {
        hd_provisioner_retire(stock->provisioner, machine);
    }
    return machine != NULL;
}

static bool is_pooling(const HdStock *stock) {
    const HdProvisioner *provisioner = stock->provisioner;
    return !provisioner->closing && provisioner->options.pool_size > 0 &&
           stock->origin.accel == provisioner->options.accel;
}

static guint wanted_ready(const HdStock *stock) {
    return is_pooling(stock) && stock->is_current ? (guint)stock->provisioner->options.pool_size
                                                  : 0;
}

static guint wanted_waiting(const HdStock *stock, const HdShelf *shelf) {
    bool is_busy = g_get_monotonic_time() - shelf->used_at_us < BUSY_US;
    return !is_pooling(stock) ? 0 : is_busy ? WAITING_WHILE_BUSY : 1;
}

static void shrink(HdStock *stock) {
    while (stock->ready.length > wanted_ready(stock)) {
        discard_ready(stock, g_queue_pop_head(&stock->ready));
    }
    for (guint i = 0; i < stock->shelves->len; i++) {
        HdShelf *shelf = stock->shelves->pdata[i];
        while (shelf->waiting.length > wanted_waiting(stock, shelf)) {
            hd_provisioner_retire(stock->provisioner, g_queue_pop_head(&shelf->waiting));
        }
    }
}

/* Of the shelves that lack a waiting machine, the one last used. */
static HdShelf *neediest_shelf(const HdStock *stock) {
    HdShelf *neediest = NULL;
    for (guint i = 0; i < stock->shelves->len; i++) {
        HdShelf *shelf = stock->shelves->pdata[i];
        if (shelf->waiting.length < wanted_waiting(stock, shelf) &&
            (!neediest || shelf->used_at_us > neediest->used_at_us)) {
            neediest = shelf;
        }
    }
    return neediest;
}

static bool lacks_machines(const HdStock *stock) {
    return stock->ready.length < wanted_ready(stock) || neediest_shelf(stock);
}

static bool add_one(HdStock *stock, GError **error) {
    g_auto(HdAdmission) admission = {0};
    if (!hd_admit(stock->provisioner, 2 * hd_admission_estimate(stock, NULL, false), &admission,
                  error)) {
        return false;
    }
    HdShelf *neediest = neediest_shelf(stock);
    bool for_a_state =
        neediest && (neediest->waiting.length == 0 || stock->ready.length >= wanted_ready(stock));
    g_autoptr(HdShelf) shelf =
        for_a_state ? hd_shelf_ref(neediest) : hd_stock_first_shelf(stock, error);
    return shelf &&
           (for_a_state ? add_waiting(stock, shelf, error) : add_ready(stock, shelf, error));
}

static void fill(void *data) {
    HdStock *stock = data;
    HdProvisioner *provisioner = stock->provisioner;
    hd_task_sleep_ms(HEAD_START_MS);
    g_autoptr(GError) failure = NULL;
    while (lacks_machines(stock) && !failure) {
        if (provisioner->loads > 0) {
            hd_condition_wait(&provisioner->changed, HD_NO_DEADLINE);
        } else if (!add_one(stock, &failure)) {
            g_message("cannot fill the pool of %s for now: %s", stock->origin.image,
                      failure->message);
            stock->fill_after_us = hd_deadline_after_ms(RETRY_AFTER_MS);
        }
    }
    shrink(stock);
    stock->is_filling = false;
}

void hd_stock_fill(HdStock *stock) {
    shrink(stock);
    if (!stock->is_filling && lacks_machines(stock) &&
        g_get_monotonic_time() >= stock->fill_after_us) {
        stock->is_filling = true;
        hd_provisioner_chore(stock->provisioner, fill, stock);
    }
}
