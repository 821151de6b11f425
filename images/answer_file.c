#include "images/answer_file.h"

#define COMPONENT(name)                                                                            \
    "  <component name=\"Microsoft-Windows-" name "\" processorArchitecture=\"amd64\" "            \
    "publicKeyToken=\"31bf3856ad364e35\" language=\"neutral\" versionScope=\"nonSxS\">\n"
#define NO_PASSWORD "<Password><Value></Value><PlainText>true</PlainText></Password>"
#define SET(key, name) "reg add \"" key "\" /v " name " /t REG_DWORD /d 1 /f"

/* For each layout, a language whose default keyboard in Windows has the same letters. */
static const char *const input_locales[][2] = {
    {"be", "fr-BE"}, {"br", "pt-BR"}, {"ch", "de-CH"}, {"cz", "cs-CZ"},
    {"de", "de-DE"}, {"dk", "da-DK"}, {"es", "es-ES"}, {"fi", "fi-FI"},
    {"fr", "fr-FR"}, {"gb", "en-GB"}, {"it", "it-IT"}, {"no", "nb-NO"},
    {"pl", "pl-PL"}, {"pt", "pt-PT"}, {"se", "sv-SE"}, {"us", "en-US"},
};

/* Windows may start these all at once. */
static const char *const first_commands[] = {
    "powercfg /change standby-timeout-ac 0",
    "powercfg /change monitor-timeout-ac 0",
    "powercfg /hibernate off", /* and with it fast start-up */
    ("cmd /c for %d in (D E F G H) do if exist %d:\\windows\\hotdesk-guest.exe "
     "%d:\\windows\\hotdesk-guest.exe install"),
    "net accounts /maxpwage:unlimited",
    SET("HKLM\\SOFTWARE\\Policies\\Microsoft\\Windows\\Personalization", "NoLockScreen"),
    SET("HKCU\\Software\\Microsoft\\Windows\\CurrentVersion\\Policies\\System",
        "DisableLockWorkstation"),
    SET("HKLM\\SYSTEM\\CurrentControlSet\\Control\\TimeZoneInformation", "RealTimeIsUniversal"),
    NULL,
};

static const char *find_input_locale(const char *keyboard, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(input_locales); i++) {
        if (g_str_equal(keyboard, input_locales[i][0])) {
            return input_locales[i][1];
        }
        g_string_append_printf(known, "%s%s", i ? ", " : "", input_locales[i][0]);
    }
    hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                 "an answer file cannot set the keyboard '%.80s', only one of %s", keyboard,
                 known->str);
    return NULL;
}

static bool matches(const char *pattern, const char *text) {
    return g_utf8_validate(text, -1, NULL) &&
           g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0);
}

/* Setup would find these faults only after it had copied all of Windows. */
static bool check_names(const char *user, const char *locale, GError **error) {
    if (!matches("^[\\p{L}\\p{N}]([\\p{L}\\p{N} ._-]{0,18}[\\p{L}\\p{N}])?$", user)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "a Windows user's name has 1 to 20 letters and digits, with spaces, points, "
                       "hyphens or underscores between them");
    }
    if (matches("(?i)^(administrators?|guests?|users|defaultaccount|system|none)$", user)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "Windows keeps the name '%s' for itself: choose another user", user);
    }
    return matches("^[a-z]{2,3}(-[A-Z][a-z]{3})?-[A-Z]{2}$", locale) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "a Windows locale is a language and a region, such as en-US or de-DE");
}

G_GNUC_PRINTF(2, 3) static void add(GString *xml, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, values);
    va_end(values);
    g_string_append(xml, text);
}

static void add_locales(GString *xml, const char *locale, const char *input_locale) {
    add(xml,
        "   <InputLocale>%s</InputLocale>\n"
        "   <SystemLocale>%s</SystemLocale>\n"
        "   <UILanguage>%s</UILanguage>\n"
        "   <UserLocale>%s</UserLocale>\n",
        input_locale, locale, locale, locale);
}

// clang-format off

/* The product key, the edition, the licence and the disk are left for Setup to ask. */
static void add_setup_pass(GString *xml, const char *locale, const char *input_locale) {
    add(xml, " <settings pass=\"windowsPE\">\n"
             COMPONENT("International-Core-WinPE")
             "   <SetupUILanguage><UILanguage>%s</UILanguage></SetupUILanguage>\n", locale);
    add_locales(xml, locale, input_locale);
    add(xml, "  </component>\n"
             COMPONENT("Setup")
             "   <UserData><ProductKey><WillShowUI>Always</WillShowUI></ProductKey></UserData>\n"
             "  </component>\n"
             " </settings>\n");
}

static void add_shell(GString *xml, const char *user) {
    add(xml, COMPONENT("Shell-Setup")
             "   <TimeZone>UTC</TimeZone>\n"
             "   <OOBE>\n"
             "    <HideOnlineAccountScreens>true</HideOnlineAccountScreens>\n"
             "    <HideWirelessSetupInOOBE>true</HideWirelessSetupInOOBE>\n"
             "    <ProtectYourPC>3</ProtectYourPC>\n"
             "   </OOBE>\n"
             "   <UserAccounts><LocalAccounts><LocalAccount wcm:action=\"add\">\n"
             "    <Name>%s</Name><Group>Administrators</Group>\n"
             "    " NO_PASSWORD "\n"
             "   </LocalAccount></LocalAccounts></UserAccounts>\n"
             "   <AutoLogon>\n"
             "    <Username>%s</Username><Enabled>true</Enabled><LogonCount>999999</LogonCount>\n"
             "    " NO_PASSWORD "\n"
             "   </AutoLogon>\n"
             "   <FirstLogonCommands>\n", user, user);
    for (int i = 0; first_commands[i]; i++) {
        add(xml, "    <SynchronousCommand wcm:action=\"add\">\n"
                 "     <Order>%d</Order><CommandLine>%s</CommandLine>\n"
                 "    </SynchronousCommand>\n", i + 1, first_commands[i]);
    }
    add(xml, "   </FirstLogonCommands>\n"
             "  </component>\n");
}

GBytes *hd_answer_file_new(const char *user, const char *locale, const char *keyboard,
                           GError **error) {
    const char *input_locale = find_input_locale(keyboard, error);
    if (!input_locale || !check_names(user, locale, error)) {
        return NULL;
    }
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
                                "<unattend xmlns=\"urn:schemas-microsoft-com:unattend\" "
                                "xmlns:wcm=\"http://schemas.microsoft.com/WMIConfig/2002/State\">\n");
    add_setup_pass(xml, locale, input_locale);
    add(xml, " <settings pass=\"oobeSystem\">\n"
             COMPONENT("International-Core"));
    add_locales(xml, locale, input_locale);
    add(xml, "  </component>\n");
    add_shell(xml, user);
    add(xml, " </settings>\n"
             "</unattend>\n");
    return g_string_free_to_bytes(xml);
}

// clang-format on
