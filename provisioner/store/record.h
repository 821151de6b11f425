/* What is stored about desktops and snapshots. */
#pragma once

#include "common/id.h"
#include "desktop/hardware/hardware.h"
#include "provisioner/lifecycle/phase.h"
#include "provisioner/store/labels.h"
#include "provisioner/store/settings.h"

#define HD_KEYBOARD_MAX_BYTES 127
#define HD_LABEL_MAX_BYTES 256

/* What must be put right in the guest before a caller reaches it. The numbers are stored. */
typedef enum {
    HD_PENDING_CLOCK = 1 << 0, /* and randomness */
    HD_PENDING_NAME = 1 << 1,  /* host name and machine id */
    HD_PENDING_KEYBOARD = 1 << 2,
    HD_PENDING_SCREEN = 1 << 3,
    HD_PENDING_RELEASE = 1 << 4,   /* of keys and buttons that nobody holds any more */
    HD_PENDING_CLIPBOARD = 1 << 5, /* emptying it of what was set in private */
} HdPending;

/* The very template that a disk or a state stands on. */
typedef struct {
    char image[HD_NAME_MAX_BYTES + 1];
    char version[33];
    HdAccel accel;
    HdId template_id;
} HdOrigin;

/* The committed image that a desktop or a state comes from, if any. It only says so: the files are
 * their own, and stand on their origin. */
typedef struct {
    char name[HD_NAME_MAX_BYTES + 1];
    char version[33];
} HdCommitLabel;

/* What a guest is set to, which travels with its snapshots. */
typedef struct {
    char keyboard[HD_KEYBOARD_MAX_BYTES + 1];
    int screen_width;
    int screen_height;
} HdSettings;

/* When a desktop last went back to a snapshot because its worker was lost. */
typedef struct {
    HdId snapshot_id;
    int64_t since_ms; /* when that snapshot was taken */
    int64_t at_ms;
    char worker[HD_NAME_MAX_BYTES + 1];
} HdLoss;

/* A plain value. A time or a limit of 0 means none. */
typedef struct {
    HdId id;
    HdId identity_id;
    char name[HD_NAME_MAX_BYTES + 1];
    int64_t created_ms;
    HdOrigin origin;
    HdCommitLabel committed;
    HdSettings settings;
    HdHardware hardware;
    HdStatus status;
    HdId machine_id;
    HdId parent_state_id;  /* that it last saved or loaded, in its own directory */
    HdId snapshot_id;      /* the parent of its next snapshot */
    HdId last_snapshot_id; /* that it last took or loaded, which may be gone */
    HdId forked_from;
    int64_t restored_ms; /* when it was last restored or reset */
    HdLoss loss;
    char labels[HD_LABELS_MAX_BYTES + 1]; /* as JSON, or empty */
    int pending;                          /* of HdPending */
#define MEMBER(field, option, value, help, about, maximum, kind, member, shown_as) int64_t member;
    HD_DESKTOP_SETTINGS(HD_SETTING_SKIP, MEMBER)
#undef MEMBER
    int64_t revision; /* rises whenever it is stored */
    int capabilities; /* of HdCapability, when it was last saved */
    int knows_capabilities;
} HdDesktopRecord;

/* `settings` is a request's body that has been checked against settings.h. What it lacks, or has as
 * null, is left alone. */
void hd_desktop_record_apply(HdDesktopRecord *record, const json_t *settings);

/* Adds the labels and the NUMBER settings to a desktop as the API shows it. */
void hd_desktop_record_show_settings(const HdDesktopRecord *record, json_t *desktop);

/* The image that callers know it by. */
const char *hd_desktop_record_image(const HdDesktopRecord *record);
const char *hd_desktop_record_image_version(const HdDesktopRecord *record);

json_t *hd_desktop_record_to_json(const HdDesktopRecord *record);
bool hd_desktop_record_from_json(const json_t *json, HdDesktopRecord *record, GError **error);

/* What a saved state's notes say. */
typedef struct {
    HdOrigin origin;
    HdSettings settings;
    HdId desktop_id;
    char input[1024]; /* from hd_performer_export */
    HdCommitLabel committed;
} HdNotes;

json_t *hd_notes_to_json(const HdNotes *notes);
bool hd_notes_from_json(const json_t *json, HdNotes *notes, GError **error);

/* How a snapshot came about. The numbers are stored. */
typedef enum {
    HD_METHOD_PRIVATE_PAGES,
    HD_METHOD_MIGRATION,
    HD_METHOD_IMPORT,
} HdMethod;

/* A plain value. */
typedef struct {
    HdId id;
    HdId identity_id;
    HdId desktop_id; /* which may be gone */
    HdId parent_id;
    char label[HD_LABEL_MAX_BYTES + 1];
    char image[HD_NAME_MAX_BYTES + 1];
    int64_t bytes;
    int64_t pause_us;
    HdMethod method;
    int64_t created_ms;
    int64_t expires_ms;
} HdSnapshot;

/* An identity's limits, or what it uses. */
typedef struct {
    int64_t desktops;
    int64_t snapshots;
    int64_t snapshot_bytes;
    int64_t disk_bytes;   /* of its desktops' disks */
    int64_t memory_bytes; /* that its machines share with no other */
} HdQuota;
