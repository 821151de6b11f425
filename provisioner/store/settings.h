/* A desktop's settings: what a caller may give on create and fork, and change with PATCH. From this
 * table they are checked, audited, published in OpenAPI and offered on the command line.
 *
 * A NUMBER is a whole number from 0 up, where 0 turns it off. The table also makes it a member of
 * HdDesktopRecord, which is stored under the member's name and shown with the desktop. A COUNT is
 * kept as it is given; a DEADLINE is given in seconds from now, and kept and shown as a time.
 *
 *   NUMBER(field, option, the option's value, its help, description, maximum, kind, member,
 *          the field that shows it)
 *
 * A GUEST setting must also reach the guest, which takes code: see HdSettings and HdPending.
 *
 *   GUEST(field, option, the option's value, its help, type, the rest of its HdParameter...) */
#pragma once

#include <jansson.h>

// clang-format off
#define HD_DESKTOP_SETTINGS(GUEST, NUMBER) \
    GUEST("keyboard", "keyboard", "LAYOUT", "An XKB layout, as us or de(nodeadkeys)", \
          HD_TYPE_TEXT, .about = "An XKB layout.", .cap = HD_KEYBOARD_MAX_BYTES, \
          .schema = HD_JSON({"examples": ["de", "de(nodeadkeys)"]})) \
    GUEST("screen", "screen", "WxH", "The screen's size, as 1280x800", \
          HD_TYPE_OTHER, .schema = HD_SCREEN_SCHEMA, .check = hd_screen_field_check) \
    NUMBER("expires_in", "expires-in", "SECONDS", "Delete it after this long, as 900 or 8h", \
           "Delete it this long from now; 0 is never.", \
           HD_MAX_LIFETIME_S, DEADLINE, expires_ms, "expires_at") \
    NUMBER("idle_suspend_after", "idle-suspend-after", "SECONDS", \
           "Suspend it when unused for this long", \
           "Suspend it after this long without use; 0 is never.", \
           HD_MAX_LIFETIME_S, COUNT, idle_suspend_s, "idle_suspend_after") \
    NUMBER("keep_snapshots", "keep-snapshots", "N", \
           "Keep only this many of its newest unlabelled snapshots", \
           "Keep only this many of its snapshots that have no label; 0 is all.", \
           HD_QUOTA_MAX_SNAPSHOTS, COUNT, keep_snapshots, "keep_snapshots") \
    NUMBER("record_elements", "record-elements", "SECONDS", \
           "Hold a person's click up to this long, to record its element", \
           "Hold a person's click up to this long, to record the element under it; 0 is not at all.", \
           20, COUNT, record_elements_s, "record_elements")
// clang-format on

/* For the rows that a reader of the table passes over. */
#define HD_SETTING_SKIP(...)

/* For OpenAPI: the schema of the labels and of each NUMBER, by the name that it is shown as. */
json_t *hd_settings_shown_schemas(void);
