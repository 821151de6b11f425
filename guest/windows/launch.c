#include "guest/windows/launch.h"

#include "guest/windows/user.h"

#include <userenv.h>

#define PIPE_BYTES (256 << 10)

void hd_line_add_word(HdBuffer *line, const char *word) {
    bool is_quoted = !*word || strpbrk(word, " \t\n\v\"");
    hd_buffer_add(line, " ", line->size > 0);
    hd_buffer_add(line, "\"", is_quoted);
    while (*word) {
        size_t slashes = strspn(word, "\\");
        char next = word[slashes];
        hd_buffer_add(line, word, slashes);
        hd_buffer_add(line, word, next == '"' || (!next && is_quoted) ? slashes : 0);
        hd_buffer_add(line, "\\", next == '"');
        hd_buffer_add(line, &next, next != 0);
        word += slashes + (next != 0);
    }
    hd_buffer_add(line, "\"", is_quoted);
}

bool hd_line_from_request(HdBuffer *line, const HdRequest *request, HdReply *reply) {
    const char *command = hd_field_string(request, "command");
    if (command) {
        hd_buffer_print(line, "cmd.exe /d /s /c \"");
        hd_buffer_add(line, command, strlen(command));
        hd_buffer_print(line, "\"");
        return true;
    }
    const HdJson *argv = hd_field(request, "argv");
    const HdJson *word = argv && argv->type == HD_JSON_ARRAY ? argv->first : NULL;
    for (; word && hd_value_string(word); word = word->next) {
        hd_line_add_word(line, word->text);
    }
    return (line->size > 0 && !word) ||
           hd_fail(reply, NULL, "argv must list a program and its arguments");
}

static bool is_overridden(const wchar_t *entry, const HdJson *key) {
    for (; key; key = key->next) {
        hd_autofree wchar_t *name = hd_widen(key->text);
        size_t length = wcslen(name);
        if (_wcsnicmp(entry, name, length) == 0 && entry[length] == L'=') {
            return true;
        }
    }
    return false;
}

static bool make_environment(HANDLE token, const HdJson *env, HdBuffer *block, HdReply *reply) {
    const HdJson *keys = env && env->type == HD_JSON_OBJECT ? env->first : NULL;
    for (const HdJson *key = keys; key; key = key->next) {
        if (!hd_value_string(key) || !hd_value_string(key->first)) {
            return hd_fail(reply, NULL, "env must give each name a string");
        }
        hd_autofree wchar_t *name = hd_widen(key->text), *value = hd_widen(key->first->text);
        hd_buffer_add_wide(block, name);
        hd_buffer_add_wide(block, L"=");
        hd_buffer_add(block, value, (wcslen(value) + 1) * sizeof *value);
    }
    void *own = NULL;
    if (!CreateEnvironmentBlock(&own, token, FALSE)) {
        return hd_fail_system(reply, "read", "the user's variables");
    }
    for (const wchar_t *entry = own; *entry; entry += wcslen(entry) + 1) {
        if (!is_overridden(entry, keys)) {
            hd_buffer_add(block, entry, (wcslen(entry) + 1) * sizeof *entry);
        }
    }
    DestroyEnvironmentBlock(own);
    return true;
}

/* CreateProcess would search our own PATH, and would hand a batch file's arguments to cmd.exe,
 * which reads them by other rules. */
static bool find_program(const char *name, const wchar_t *cwd, const wchar_t *variables,
                         wchar_t found[MAX_PATH], HdReply *reply) {
    while (variables && *variables && _wcsnicmp(variables, L"PATH=", wcslen(L"PATH=")) != 0) {
        variables += wcslen(variables) + 1;
    }
    const wchar_t *folders = variables && *variables ? variables + wcslen(L"PATH=") : cwd;
    hd_autofree wchar_t *wide = strpbrk(name, "\\/:") ? hd_path_from(cwd, name) : hd_widen(name);
    DWORD length = SearchPathW(folders, wide, L".exe", MAX_PATH, found, NULL);
    if (length == 0 || length >= MAX_PATH) {
        return hd_fail(reply, NULL, "cannot run %.300s: there is no such program", name);
    }
    const wchar_t *ending = wcsrchr(found, L'.');
    return !ending || (_wcsicmp(ending, L".bat") != 0 && _wcsicmp(ending, L".cmd") != 0) ||
           hd_fail(reply, "invalid_request", "%.300s is a batch file: run it as a command line",
                   name);
}

/* The list keeps it from inheriting the pipes of a command that another thread is starting. */
static bool create_process(HANDLE token, const wchar_t *program, const char *line, void *variables,
                           const wchar_t *cwd, HdLaunched *launched) {
    HANDLE theirs[3] = {0}, *ours = launched->pipes;
    bool ok = true;
    for (int i = 0; ok && i < 3; i++) {
        ok = CreatePipe(i ? &ours[i] : &theirs[i], i ? &theirs[i] : &ours[i], NULL, PIPE_BYTES) &&
             SetHandleInformation(theirs[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    hd_autofree void *list = hd_allocate(size);
    InitializeProcThreadAttributeList(list, 1, 0, &size);
    STARTUPINFOEXW startup = {{sizeof startup, .lpDesktop = L"winsta0\\default",
                               .dwFlags = STARTF_USESTDHANDLES, .hStdInput = theirs[0],
                               .hStdOutput = theirs[1], .hStdError = theirs[2]},
                              list};
    hd_autofree wchar_t *wide_line = hd_widen(line);
    PROCESS_INFORMATION made = {0};
    ok = ok &&
         UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, theirs,
                                   sizeof theirs, NULL, NULL) &&
         CreateProcessAsUserW(token, program, wide_line, NULL, NULL, TRUE,
                              CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT |
                                  EXTENDED_STARTUPINFO_PRESENT,
                              variables, cwd, &startup.StartupInfo, &made);
    DWORD why = GetLastError();
    DeleteProcThreadAttributeList(list);
    for (int i = 0; i < 3; i++) {
        CloseHandle(theirs[i]);
        if (!ok) {
            CloseHandle(ours[i]);
        }
    }
    if (ok) {
        launched->process = made.hProcess;
        launched->pid = made.dwProcessId;
        launched->job = CreateJobObjectW(NULL, NULL);
        AssignProcessToJobObject(launched->job, made.hProcess);
        ResumeThread(made.hThread);
        CloseHandle(made.hThread);
    }
    SetLastError(why);
    return ok;
}

static bool launch_with(HANDLE token, const char *program, const char *line,
                        const HdRequest *request, HdLaunched *launched, HdReply *reply) {
    wchar_t home[MAX_PATH], found[MAX_PATH];
    hd_autoclear HdBuffer variables = {0};
    if (!hd_user_home(token, home, reply) ||
        !make_environment(token, hd_field(request, "env"), &variables, reply)) {
        return false;
    }
    const char *folder = hd_field_string(request, "cwd");
    hd_autofree wchar_t *cwd = hd_path_from(home, folder ? folder : ".");
    /* Or a 32-bit program would be given the 32-bit cmd.exe and PowerShell. */
    void *redirection = NULL;
    bool is_redirected = Wow64DisableWow64FsRedirection(&redirection);
    bool ok = (GetFileAttributesW(cwd) != INVALID_FILE_ATTRIBUTES ||
               hd_fail_system(reply, "enter", folder ? folder : "the user's home")) &&
              find_program(program, cwd, (wchar_t *)variables.data, found, reply) &&
              (create_process(token, found, line, variables.data, cwd, launched) ||
               hd_fail_system(reply, "run", program));
    if (is_redirected) {
        Wow64RevertWow64FsRedirection(redirection);
    }
    return ok;
}

bool hd_launch(const char *program, const char *line, const HdRequest *request,
               HdLaunched *launched, HdReply *reply) {
    HANDLE token = hd_user_token(hd_field_is_true(request, "root"), reply);
    bool ok = token && launch_with(token, program, line, request, launched, reply);
    CloseHandle(token);
    return ok;
}
