/* Acting as the signed-in user. Under the service this program is SYSTEM, and borrows the user's
 * token for each request. Started any other way, it is the user. */
#pragma once

#include "guest/windows/reply.h"

/* Call before any thread starts. */
void hd_user_borrow_tokens(void);

/* Gives a primary token, which the caller closes: the user's, or with `root` the service's. */
HANDLE hd_user_token(bool root, HdReply *reply);

/* Runs the operation with the user's rights, and with the real System32 in place of the one that
 * 32-bit programs are shown. */
void hd_user_perform(HdOperation *operation, const HdRequest *request, HdReply *reply);

bool hd_user_home(HANDLE token, wchar_t home[MAX_PATH], HdReply *reply);

/* Each makes a path whole, and the caller frees it. The second is for an operation that acts as the
 * user, and starts a relative path at the user's home. */
wchar_t *hd_path_from(const wchar_t *folder, const char *path);
wchar_t *hd_user_path(const char *path);
