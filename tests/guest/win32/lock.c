/* lock.exe FILE: gives the input to another desktop, as the lock screen and a UAC prompt do, until
 * FILE exists. */
#include <windows.h>

int main(int count, char **words) {
    HDESK usual = OpenDesktopW(L"Default", 0, FALSE, GENERIC_ALL);
    HDESK secure = CreateDesktopW(L"Secure", NULL, NULL, 0, GENERIC_ALL, NULL);
    if (!SwitchDesktop(secure)) {
        return 1;
    }
    while (GetFileAttributesA(words[1]) == INVALID_FILE_ATTRIBUTES) {
        Sleep(50);
    }
    return !SwitchDesktop(usual);
}
