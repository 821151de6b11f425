/* The handlers that stream a snapshot's archive out and in. */
#pragma once

#include "api/route.h"

#define HD_ARCHIVE_KEY_HEADER "Hotdesk-Archive-Key"
#define HD_ENCRYPTED_ARCHIVE_TYPE "application/vnd.hotdesk.encrypted"

/* Notes whether a key came with the request. */
void hd_archive_audit(const HdContext *context, json_t *details);

HD_WAITS json_t *hd_archive_export_handler(HdContext *context, GError **error);
HD_WAITS json_t *hd_archive_import_handler(HdContext *context, GError **error);
