/* Work that is kept off the loop or off the caller's path: ending machines, and files. */
#include "provisioner/private.h"

#include "common/file.h"
#include "snapshots/files.h"

#include <stdio.h>

typedef struct {
    HdProvisioner *provisioner;
    HdTaskFunc func;
    void *data;
} Counted;

static HD_WAITS void run_counted(void *data) {
    g_autofree Counted *counted = data;
    counted->func(counted->data);
    counted->provisioner->background_tasks--;
}

void hd_provisioner_run_in_background(HdProvisioner *provisioner, HdTaskFunc func, void *data) {
    provisioner->background_tasks++;
    hd_task_start(run_counted, g_memdup2(&(Counted){provisioner, func, data}, sizeof(Counted)));
}

static HD_WAITS void end_machine(void *data) {
    g_autoptr(HdMachine) machine = data;
    hd_machine_end(machine);
}

void hd_provisioner_retire(HdProvisioner *provisioner, HdMachine *machine) {
    hd_machine_bind(machine, NULL, NULL, NULL);
    hd_provisioner_run_in_background(provisioner, end_machine, machine);
}

static void remove_paths(void *data) {
    for (char **path = data; *path; path++) {
        hd_file_remove(*path, NULL);
    }
}

static HD_WAITS void empty_trash(void *data) {
    g_auto(GStrv) paths = data;
    hd_task_offload(remove_paths, paths);
}

void hd_provisioner_discard(HdProvisioner *provisioner, const char *const *paths) {
    g_autoptr(GStrvBuilder) moved = g_strv_builder_new();
    for (const char *const *path = paths; *path; path++) {
        g_autofree char *target =
            g_build_filename(provisioner->trash_directory, hd_id_new("old").text, NULL);
        if (rename(*path, target) == 0) {
            g_strv_builder_add(moved, target);
        } else {
            hd_file_remove(*path, NULL); /* on a full disk even a new name may not fit */
        }
    }
    hd_provisioner_run_in_background(provisioner, empty_trash, g_strv_builder_end(moved));
}

typedef struct {
    const char *directory;
    const char *id;
    GError **error;
    bool ok;
    HdState *state;
} Job;

static void sync_directory(void *data) {
    Job *job = data;
    job->ok = hd_files_sync(job->directory, job->error);
}

HD_WAITS bool hd_provisioner_sync(HdProvisioner *provisioner, const char *directory,
                                  GError **error) {
    Job job = {directory, NULL, error};
    hd_task_offload(sync_directory, &job);
    return job.ok && hd_database_sync(provisioner->database, error);
}

static void read_state(void *data) {
    Job *job = data;
    job->state = hd_files_read_state(job->directory, job->id, job->error);
}

HD_WAITS HdState *hd_provisioner_read_state(const char *directory, const char *id, GError **error) {
    HdId copy = hd_id_from(id);
    Job job = {directory, copy.text, error};
    hd_task_offload(read_state, &job);
    return job.state;
}
