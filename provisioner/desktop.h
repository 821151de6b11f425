/* A desktop: what a caller holds. Machines come and go behind it; its id, screen and sockets stay.
 * Loop thread only. A task that uses one across a wait holds a reference. */
#pragma once

#include "desktop/network/network.h"
#include "input/performer.h"
#include "provisioner/store/record.h"
#include "snapshots/volume.h"

#define HD_MOVING_MESSAGE "the desktop is moving to another worker: try again shortly"

typedef struct HdProvisioner HdProvisioner;
typedef struct HdDesktop HdDesktop;

HdDesktop *hd_desktop_ref(HdDesktop *desktop);
void hd_desktop_unref(HdDesktop *desktop);

/* An empty array that owns a reference to each desktop in it. */
GPtrArray *hd_desktops_new(void);

/* These borrow, and what they give lasts as long as the desktop. The record's content changes. */
const char *hd_desktop_id(const HdDesktop *desktop);
const char *hd_desktop_owner_id(const HdDesktop *desktop);
const char *hd_desktop_directory(const HdDesktop *desktop);
const HdDesktopRecord *hd_desktop_record(const HdDesktop *desktop);
HdScreen *hd_desktop_screen(const HdDesktop *desktop);
HdPerformer *hd_desktop_performer(const HdDesktop *desktop);
HdNetwork *hd_desktop_network(const HdDesktop *desktop);

HdDesktopState hd_desktop_state(const HdDesktop *desktop);
bool hd_desktop_is_deleted(const HdDesktop *desktop);

/* Borrowed; NULL without one. To reach the guest, a caller goes through hd_desktop_use. */
HdMachine *hd_desktop_machine(const HdDesktop *desktop);

/* As the API shows it. */
json_t *hd_desktop_to_json(const HdDesktop *desktop);

/* Its clipboard will be emptied before the first use that follows hd_desktop_let_clipboard_clear,
 * or a restart of the service. */
HD_WAITS bool hd_desktop_clear_clipboard_later(HdDesktop *desktop, GError **error);
void hd_desktop_let_clipboard_clear(HdDesktop *desktop);

/* Fails whatever waits for its guest program or its input devices, which may be stuck. */
void hd_desktop_interrupt(HdDesktop *desktop);

/* Returns once it has left the state "starting", and fails unless it then runs. */
HD_WAITS bool hd_desktop_await_boot(HdDesktop *desktop, GError **error);

/* A desktop in use, which is not suspended for being idle. All zeroes is an empty one. */
typedef struct {
    HdDesktop *desktop;
    HdMachine *machine;
} HdUse;

/* Resumes a suspended desktop, and returns once its clock, randomness and names are right: the way
 * by which every caller reaches a guest. */
HD_WAITS bool hd_desktop_use(HdDesktop *desktop, HdUse *use, GError **error);

/* The same for one who only looks, and so need not wait for any of that but a resume. */
HD_WAITS bool hd_desktop_watch(HdDesktop *desktop, HdUse *use, GError **error);

void hd_use_clear(HdUse *use);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdDesktop, hd_desktop_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdUse, hd_use_clear)
