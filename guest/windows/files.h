/* The files that the host has open. Only the data port's own thread uses them. */
#pragma once

#include "guest/windows/reply.h"

/* A new file in the folder, which vanishes when it is closed. INVALID_HANDLE_VALUE on failure. */
HANDLE hd_file_draft(const wchar_t *folder);

/* Gives the file that the request's `handle` names, and forgets it. INVALID_HANDLE_VALUE after a
 * failure. */
HANDLE hd_file_take(const HdRequest *request, HdReply *reply);

bool hd_file_write_payload(HANDLE file, const HdRequest *request);
