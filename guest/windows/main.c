/* hotdesk-guest.exe: Hotdesk's guest program for Windows. See docs/internals/windows-program.md. */
#include "guest/windows/desktop.h"
#include "guest/windows/operations.h"
#include "guest/windows/port.h"
#include "guest/windows/reading.h"
#include "guest/windows/service.h"
#include "guest/windows/user.h"

#include <objbase.h>
#include <shellapi.h>
#include <winsock2.h>

#define PROTOCOL_VERSION 1

static bool hello(const HdRequest *request, HdReply *reply) {
    hd_put_integer(&reply->fields, "version", PROTOCOL_VERSION);
    hd_put_boolean(&reply->fields, "ready", true);
    hd_put_text(&reply->fields, "os", "windows");
    hd_put(&reply->fields, "capabilities", "[\"clipboard\",\"windows\",\"unicode\",\"elements\"]");
    return true;
}

static const HdOperationRow control_operations[] = {
    {"hello", hello},
    {"refresh", hd_op_refresh},
    {"sync", hd_op_sync},
    {"type", hd_op_type},
    {"scroll", hd_op_scroll},
    {"screen", hd_op_screen},
    {"clipboard_get", hd_op_clipboard_get},
    {"clipboard_set", hd_op_clipboard_set},
    {"windows", hd_op_windows},
    {"focus", hd_op_focus},
    {"elements", hd_op_elements, HD_WAITS_APART},
    {"element_check", hd_op_element_check, HD_WAITS_APART},
    {"open", hd_op_launch, HD_WAITS_APART},
    {0},
};

static const HdOperationRow data_operations[] = {
    {"open", hd_op_open, HD_AS_USER},
    {"seek", hd_op_seek},
    {"read", hd_op_read},
    {"write", hd_op_write},
    {"close", hd_op_close},
    {"list", hd_op_list, HD_AS_USER | HD_WAITS_APART},
    {"place", hd_op_place, HD_AS_USER},
    {"exec", hd_op_exec, HD_WAITS_APART},
    {"start", hd_op_start},
    {"output", hd_op_output, HD_WAITS_APART},
    {"input", hd_op_input},
    {"kill", hd_op_kill, HD_WAITS_APART},
    {"processes", hd_op_processes},
    {"connect", hd_op_connect, HD_WAITS_APART},
    {"send", hd_op_send, HD_WAITS_APART},
    {"receive", hd_op_receive, HD_WAITS_APART},
    {"disconnect", hd_op_disconnect},
    {0},
};

/* The host's input waits for our answers, however busy the applications are. */
static DWORD WINAPI serve_port(void *port) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    hd_port_announce(port, "opened");
    hd_port_serve(port);
    ExitProcess(EXIT_SUCCESS);
}

static bool serve_serial_ports(HdReply *reply) {
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    hd_automation_load();
    hd_privilege_enable(SE_SYSTEMTIME_NAME);
    HdPort *control = hd_port_open(HD_CONTROL_PORT, control_operations);
    HdPort *data = control ? hd_port_open(HD_DATA_PORT, data_operations) : NULL;
    if (!data || !hd_thread_start(serve_port, data)) {
        return hd_fail_system(reply, "open", control ? "COM3" : "COM2");
    }
    return serve_port(control);
}

static bool serve_session(HdReply *reply) {
    hd_user_borrow_tokens();
    return serve_serial_ports(reply);
}

/* This is for Wine, whose UI Automation can deadlock the program that it reads. */
static bool serve_pipes(HdReply *reply) {
    return serve_port(hd_port_open(NULL, control_operations));
}

static const struct {
    const wchar_t *name;
    bool (*run)(HdReply *reply);
} modes[] = {
    {L"install", hd_service_install}, {L"uninstall", hd_service_uninstall},
    {L"service", hd_service_run},     {L"session", serve_session},
    {L"run", serve_serial_ports},     {L"pipe", serve_pipes},
};

static DWORD open_target(const wchar_t *target) {
    CoInitializeEx(NULL, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
    SHELLEXECUTEINFOW call = {sizeof call, SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI, .lpFile = target,
                              .nShow = SW_SHOWNORMAL};
    return ShellExecuteExW(&call) ? 0 : GetLastError();
}

/* It has no console of its own, so that no window opens. It may borrow its caller's. */
static void complain(const char *words) {
    if (!GetStdHandle(STD_ERROR_HANDLE)) {
        AttachConsole(ATTACH_PARENT_PROCESS);
    }
    hd_autoclear HdBuffer text = {0};
    hd_buffer_print(&text, "hotdesk-guest: %s\r\n", words);
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data, text.size, &(DWORD){0}, NULL);
}

int main(void) {
    int count = 0;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    if (count == 3 && wcscmp(words[1], L"open") == 0) {
        return (int)open_target(words[2]);
    }
    SetProcessDPIAware(); /* so that coordinates are the screen's own pixels */
    hd_desktop_join();
    for (size_t i = 0; count == 2 && i < HD_COUNT(modes); i++) {
        HdReply reply = {0};
        if (wcscmp(words[1], modes[i].name) != 0) {
            continue;
        }
        if (modes[i].run(&reply)) {
            return EXIT_SUCCESS;
        }
        complain(reply.fields.data);
        return EXIT_FAILURE;
    }
    complain("usage: hotdesk-guest install | uninstall | run");
    return EXIT_FAILURE;
}
