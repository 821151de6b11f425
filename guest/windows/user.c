#include "guest/windows/user.h"

#include <userenv.h>
#include <wtsapi32.h>

#define MAX_PATH_UNITS 32767

static bool borrows_tokens;

/* While a thread has the user's rights, it may not ask for the user's token. */
static _Thread_local wchar_t acting_home[MAX_PATH];

void hd_user_borrow_tokens(void) {
    borrows_tokens = true;
}

HANDLE hd_user_token(bool root, HdReply *reply) {
    HANDLE token = NULL;
    DWORD session = 0;
    if (root && !borrows_tokens) {
        hd_fail(reply, "forbidden", "root needs the service: install it from Hotdesk's disc");
    } else if (root || !borrows_tokens) {
        if (!OpenProcessToken(GetCurrentProcess(), MAXIMUM_ALLOWED, &token)) {
            hd_fail_system(reply, "open", "this program's token");
        }
    } else if (!ProcessIdToSessionId(GetCurrentProcessId(), &session) ||
               !WTSQueryUserToken(session, &token)) {
        hd_fail(reply, "conflict", "nobody is signed in to Windows: sign in on the screen first");
        return NULL;
    }
    return token;
}

bool hd_user_home(HANDLE token, wchar_t home[MAX_PATH], HdReply *reply) {
    return GetUserProfileDirectoryW(token, home, &(DWORD){MAX_PATH}) ||
           hd_fail_system(reply, "find", "the user's home");
}

void hd_user_perform(HdOperation *operation, const HdRequest *request, HdReply *reply) {
    HANDLE token = hd_user_token(false, reply);
    if (token && hd_user_home(token, acting_home, reply) &&
        (!borrows_tokens || ImpersonateLoggedOnUser(token) ||
         hd_fail_system(reply, "act as", "the user"))) {
        void *redirection = NULL;
        bool is_redirected = Wow64DisableWow64FsRedirection(&redirection);
        operation(request, reply);
        if (is_redirected) {
            Wow64RevertWow64FsRedirection(redirection);
        }
        RevertToSelf();
    }
    CloseHandle(token);
}

wchar_t *hd_path_from(const wchar_t *folder, const char *path) {
    hd_autoclear HdBuffer joined = {0};
    if (!strspn(path, "/\\") && !(*path && path[1] == ':')) {
        hd_buffer_add_wide(&joined, folder);
        hd_buffer_add_wide(&joined, L"\\");
    }
    hd_autofree wchar_t *wide = hd_widen(path);
    hd_buffer_add_wide(&joined, wide);
    wchar_t *whole = hd_allocate(MAX_PATH_UNITS * sizeof *whole);
    GetFullPathNameW((wchar_t *)joined.data, MAX_PATH_UNITS, whole, NULL);
    return whole;
}

wchar_t *hd_user_path(const char *path) {
    return hd_path_from(acting_home, path);
}
