#include "guest/windows/service.h"

#include "guest/windows/port.h"
#include "guest/windows/user.h"

#define SERVICE_NAME L"HotdeskGuest"
#define INSTALLED_FOLDER L"%ProgramFiles%\\Hotdesk"
#define RESTART_PAUSE_MS 1000
#define STOP_PATIENCE_MS 30000
#define STOP_POLL_MS 100

static SERVICE_STATUS_HANDLE status_handle;
static HANDLE wake_event;
static volatile LONG is_stopping;

void hd_privilege_enable(const wchar_t *name) {
    HANDLE token = NULL;
    TOKEN_PRIVILEGES privileges = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    if (LookupPrivilegeValueW(NULL, name, &privileges.Privileges[0].Luid) &&
        OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)) {
        AdjustTokenPrivileges(token, FALSE, &privileges, 0, NULL, NULL);
        CloseHandle(token);
    }
}

static void report_status(DWORD state) {
    DWORD accepted = SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN | SERVICE_ACCEPT_SESSIONCHANGE;
    SetServiceStatus(status_handle, &(SERVICE_STATUS){SERVICE_WIN32_OWN_PROCESS, state,
                                                      state == SERVICE_RUNNING ? accepted : 0});
}

static DWORD WINAPI on_control(DWORD control, DWORD type, void *event, void *unused) {
    if (control == SERVICE_CONTROL_STOP || control == SERVICE_CONTROL_SHUTDOWN) {
        report_status(SERVICE_STOP_PENDING);
        is_stopping = TRUE;
    }
    SetEvent(wake_event);
    return NO_ERROR;
}

/* It stays SYSTEM, since Windows lets a program send input only to those of no higher rank. */
static HANDLE start_helper(DWORD session) {
    wchar_t path[MAX_PATH] = L"", line[] = L"hotdesk-guest session";
    GetModuleFileNameW(NULL, path, MAX_PATH);
    HANDLE own = NULL, token = NULL;
    STARTUPINFOW startup = {sizeof startup, .lpDesktop = L"winsta0\\default"};
    PROCESS_INFORMATION made = {0};
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_DUPLICATE, &own) &&
        DuplicateTokenEx(own, MAXIMUM_ALLOWED, NULL, SecurityImpersonation, TokenPrimary, &token) &&
        SetTokenInformation(token, TokenSessionId, &session, sizeof session) &&
        CreateProcessAsUserW(token, path, line, NULL, NULL, FALSE, 0, NULL, NULL, &startup,
                             &made)) {
        CloseHandle(made.hThread);
    }
    CloseHandle(token);
    CloseHandle(own);
    return made.hProcess;
}

static void supervise_helper(void) {
    DWORD session = WTSGetActiveConsoleSessionId();
    HANDLE helper = start_helper(session);
    while (helper && !is_stopping && WTSGetActiveConsoleSessionId() == session &&
           WaitForMultipleObjects(2, (HANDLE[]){wake_event, helper}, FALSE, INFINITE) == 0) {
    }
    if (helper) {
        TerminateProcess(helper, 0);
        WaitForSingleObject(helper, STOP_PATIENCE_MS);
        CloseHandle(helper);
    }
}

static void WINAPI run_service(DWORD count, wchar_t **arguments) {
    wake_event = CreateEventW(NULL, FALSE, FALSE, NULL);
    status_handle = RegisterServiceCtrlHandlerExW(SERVICE_NAME, on_control, NULL);
    report_status(SERVICE_RUNNING);
    while (!is_stopping) {
        supervise_helper();
        WaitForSingleObject(wake_event, is_stopping ? 0 : RESTART_PAUSE_MS);
    }
    /* Nothing else tells the host that a serial port was closed. */
    HdPort *port = hd_port_open(HD_CONTROL_PORT, NULL);
    if (port) {
        hd_port_announce(port, "closed");
        hd_port_close(port);
    }
    report_status(SERVICE_STOPPED);
}

bool hd_service_run(HdReply *reply) {
    return StartServiceCtrlDispatcherW(
               (SERVICE_TABLE_ENTRYW[]){{SERVICE_NAME, run_service}, {0}}) ||
           hd_fail_system(reply, "start as", "a service");
}

/* The rest leaves its handles open, as the process ends straight afterwards. */

/* Stops the service if it is there, and gives it. */
static SC_HANDLE stop_service(SC_HANDLE manager) {
    SC_HANDLE service = OpenServiceW(manager, SERVICE_NAME, SERVICE_ALL_ACCESS);
    SERVICE_STATUS status;
    for (int waited_ms = 0;
         service && waited_ms < STOP_PATIENCE_MS && QueryServiceStatus(service, &status) &&
         status.dwCurrentState != SERVICE_STOPPED;
         waited_ms += STOP_POLL_MS) {
        ControlService(service, SERVICE_CONTROL_STOP, &status);
        Sleep(STOP_POLL_MS);
    }
    return service;
}

static wchar_t *installed_path(const char *name) {
    wchar_t folder[MAX_PATH] = L"";
    ExpandEnvironmentStringsW(INSTALLED_FOLDER, folder, MAX_PATH);
    return hd_path_from(folder, name);
}

/* A service that has stopped holds its file a moment longer. A copy from a disc is read-only. */
static bool copy_program(const wchar_t *path) {
    wchar_t own_path[MAX_PATH] = L"";
    GetModuleFileNameW(NULL, own_path, MAX_PATH);
    for (int waited_ms = 0; _wcsicmp(own_path, path) != 0 && !CopyFileW(own_path, path, FALSE);
         waited_ms += STOP_POLL_MS) {
        if (GetLastError() != ERROR_SHARING_VIOLATION || waited_ms >= STOP_PATIENCE_MS) {
            return false;
        }
        Sleep(STOP_POLL_MS);
    }
    return SetFileAttributesW(path, FILE_ATTRIBUTE_NORMAL);
}

bool hd_service_install(HdReply *reply) {
    SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_ALL_ACCESS);
    if (!manager) {
        return hd_fail_system(reply, "install", "a service except as an administrator");
    }
    SC_HANDLE service = stop_service(manager);
    hd_autofree wchar_t *folder = installed_path(""), *path = installed_path("hotdesk-guest.exe");
    CreateDirectoryW(folder, NULL);
    if (!copy_program(path)) {
        return hd_fail_system(reply, "copy", "the program to Program Files");
    }
    hd_autoclear HdBuffer line = {0};
    hd_buffer_add_wide(&line, L"\"");
    hd_buffer_add_wide(&line, path);
    hd_buffer_add_wide(&line, L"\" service");
    if (!service) {
        service =
            CreateServiceW(manager, SERVICE_NAME, L"Hotdesk guest program", SERVICE_ALL_ACCESS,
                           SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL,
                           (wchar_t *)line.data, NULL, NULL, NULL, NULL, NULL);
    }
    return (service && StartServiceW(service, 0, NULL)) ||
           hd_fail_system(reply, "start", "the service");
}

bool hd_service_uninstall(HdReply *reply) {
    SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_ALL_ACCESS);
    SC_HANDLE service = manager ? stop_service(manager) : NULL;
    if (!service || !DeleteService(service)) {
        return hd_fail_system(reply, "remove", "the service");
    }
    hd_autofree wchar_t *folder = installed_path(""), *path = installed_path("hotdesk-guest.exe");
    if (!DeleteFileW(path) ||
        !RemoveDirectoryW(folder)) { /* as when that copy is the one running */
        MoveFileExW(path, NULL, MOVEFILE_DELAY_UNTIL_REBOOT);
        MoveFileExW(folder, NULL, MOVEFILE_DELAY_UNTIL_REBOOT);
    }
    return true;
}
