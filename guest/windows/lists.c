/* List views, tree views, tabs and status bars, read through their own messages where MSAA does not
 * describe them, as under Wine. Those messages take addresses in the control's own process. */
#include "guest/windows/reading.h"

#include <commctrl.h>

#define LIST_TEXT_UNITS (HD_MAX_NAME_UNITS + 2)
#define LIST_VIEW_CLASS L"syslistview32"
#define MAX_COLUMNS 64
#define REMOTE_BYTES (256 << 10) /* a status bar writes up to 65,535 characters */
#define TEXT_OFFSET 256

typedef struct {
    HdPlace place; /* inside the control */
    HANDLE process;
    char *memory;
    bool is_64_bit;
    wchar_t text[LIST_TEXT_UNITS];
} Remote;

/* A structure for either width of pointer, as 32-bit words. */
typedef struct {
    uint32_t words[TEXT_OFFSET / 4];
    int count;
} Record;

static void add_word(Record *record, uint32_t word) {
    record->words[record->count++] = word;
}

static void add_pointer(const Remote *remote, Record *record, uintptr_t address) {
    record->count += remote->is_64_bit && record->count % 2;
    add_word(record, address);
    record->count += remote->is_64_bit;
}

static LRESULT ask_control(const Remote *remote, UINT message, WPARAM first, LPARAM second) {
    return hd_reading_ask(&remote->place, message, first, second);
}

/* Sends the record, and reads it back. */
static LRESULT exchange(const Remote *remote, UINT message, WPARAM first, Record *record) {
    WriteProcessMemory(remote->process, remote->memory, record->words, sizeof record->words, NULL);
    LRESULT result = ask_control(remote, message, first, (LPARAM)remote->memory);
    ReadProcessMemory(remote->process, remote->memory, record->words, sizeof record->words, NULL);
    return result;
}

static RECT ask_box(const Remote *remote, UINT message, WPARAM first, Record record) {
    RECT box = {0};
    if (exchange(remote, message, first, &record)) {
        memcpy(&box, record.words, sizeof box);
        MapWindowPoints(remote->place.window, NULL, (POINT *)&box, 2);
    }
    return box;
}

static wchar_t *read_text(Remote *remote) {
    char *text = remote->memory + TEXT_OFFSET;
    ReadProcessMemory(remote->process, text, remote->text, sizeof remote->text, NULL);
    WriteProcessMemory(remote->process, text, L"", sizeof L"", NULL);
    remote->text[LIST_TEXT_UNITS - 1] = 0;
    return remote->text;
}

/* Every item's structure goes on with the address of its text, and the room there. */
static wchar_t *ask_item_text(Remote *remote, UINT message, WPARAM first, Record record) {
    add_pointer(remote, &record, (uintptr_t)remote->memory + TEXT_OFFSET);
    add_word(&record, LIST_TEXT_UNITS);
    exchange(remote, message, first, &record);
    return read_text(remote);
}

static bool add_item(HdPlace *place, long item, int column, HdElement element) {
    hd_autoclear HdBuffer part = {0};
    hd_buffer_print(&part, "%s.%lx.%d", element.role, item, column);
    element.part = part.data;
    return hd_reading_add(place, element);
}

static void add_cells(Remote *remote, HdPlace row, int item, int columns) {
    for (int column = 0; column < columns; column++) {
        HdPlace place = row;
        Record cell = {{LVIF_TEXT, item, column}, 5};
        add_item(&place, item, column,
                 (HdElement){.role = "cell",
                             ask_item_text(remote, LVM_GETITEMTEXTW, item, cell),
                             .box = ask_box(remote, LVM_GETSUBITEMRECT, item,
                                            (Record){{LVIR_LABEL, column}})});
    }
}

bool hd_lists_is_table(HWND window) {
    wchar_t class_name[64] = L"";
    GetClassNameW(window, class_name, HD_COUNT(class_name));
    return hd_contains(class_name, LIST_VIEW_CLASS) &&
           (GetWindowLongW(window, GWL_STYLE) & LVS_TYPEMASK) == LVS_REPORT;
}

static void add_list_items(Remote *remote) {
    HdPlace header = remote->place;
    header.window = (HWND)ask_control(remote, LVM_GETHEADER, 0, 0);
    bool is_table = hd_lists_is_table(remote->place.window) && header.window;
    int columns = is_table ? hd_reading_ask(&header, HDM_GETITEMCOUNT, 0, 0) : 0;
    int count = ask_control(remote, LVM_GETITEMCOUNT, 0, 0);
    for (int i = ask_control(remote, LVM_GETTOPINDEX, 0, 0); i < count; i++) {
        HdElement item = {.role = is_table ? "row" : "option",
                          .box = ask_box(remote, LVM_GETITEMRECT, i, (Record){{LVIR_BOUNDS}})};
        item.states = ask_control(remote, LVM_GETITEMSTATE, i, LVIS_SELECTED) ? HD_SELECTED : 0;
        if (!is_table) {
            item.name = ask_item_text(remote, LVM_GETITEMTEXTW, i, (Record){{LVIF_TEXT, i}, 5});
        }
        HdPlace place = remote->place;
        if (add_item(&place, i, 0, item)) {
            add_cells(remote, place, i, HD_MIN(columns, MAX_COLUMNS));
        } else if (is_table || hd_reading_is_over(place.reading)) {
            break;
        }
    }
}

static void add_headers(Remote *remote) {
    int count = ask_control(remote, HDM_GETITEMCOUNT, 0, 0);
    for (int i = 0; i < HD_MIN(count, MAX_COLUMNS); i++) {
        Record record = {{HDI_TEXT}, 2};
        add_pointer(remote, &record, (uintptr_t)remote->memory + TEXT_OFFSET);
        add_pointer(remote, &record, 0);
        add_word(&record, LIST_TEXT_UNITS);
        exchange(remote, HDM_GETITEMW, i, &record);
        HdPlace place = remote->place;
        add_item(&place, i, 0,
                 (HdElement){.role = "columnheader",
                             read_text(remote),
                             .box = ask_box(remote, HDM_GETITEMRECT, i, (Record){.count = 0})});
    }
}

static void add_tree_items(Remote *remote) {
    for (LRESULT item = ask_control(remote, TVM_GETNEXTITEM, TVGN_FIRSTVISIBLE, 0); item;
         item = ask_control(remote, TVM_GETNEXTITEM, TVGN_NEXTVISIBLE, item)) {
        Record record = {{TVIF_TEXT}, 1};
        add_pointer(remote, &record, item);
        record.count += 2;
        LRESULT state = ask_control(remote, TVM_GETITEMSTATE, item, TVIS_SELECTED | TVIS_EXPANDED);
        HdElement element = {.role = "treeitem",
                             ask_item_text(remote, TVM_GETITEMW, 0, record),
                             .box = ask_box(remote, TVM_GETITEMRECT, TRUE, (Record){{item}}),
                             (state & TVIS_SELECTED ? HD_SELECTED : 0) |
                                 (state & TVIS_EXPANDED ? HD_EXPANDED : 0)};
        HdPlace place = remote->place;
        if (!add_item(&place, item, 0, element) && element.box.top >= place.view.bottom) {
            break;
        }
    }
}

static void add_tabs(Remote *remote) {
    int count = ask_control(remote, TCM_GETITEMCOUNT, 0, 0);
    int selected = ask_control(remote, TCM_GETCURSEL, 0, 0);
    for (int i = 0; i < HD_MIN(count, MAX_COLUMNS); i++) {
        HdPlace place = remote->place;
        add_item(&place, i, 0,
                 (HdElement){.role = "tab",
                             ask_item_text(remote, TCM_GETITEMW, i, (Record){{TCIF_TEXT}, 3}),
                             .box = ask_box(remote, TCM_GETITEMRECT, i, (Record){.count = 0}),
                             i == selected ? HD_SELECTED : 0});
    }
}

static void add_status_parts(Remote *remote) {
    int count = ask_control(remote, SB_GETPARTS, 0, 0);
    for (int i = 0; i < HD_MIN(count, MAX_COLUMNS); i++) {
        ask_control(remote, SB_GETTEXTW, i, (LPARAM)remote->memory + TEXT_OFFSET);
        HdPlace place = remote->place;
        if (*read_text(remote)) {
            add_item(&place, i, 0,
                     (HdElement){.role = "text",
                                 remote->text,
                                 .box = ask_box(remote, SB_GETRECT, i, (Record){.count = 0})});
        }
    }
}

static const struct {
    const wchar_t *class_part;
    const char *role;
    void (*add_items)(Remote *remote);
} list_kinds[] = {
    {LIST_VIEW_CLASS, "listbox", add_list_items},        {L"sysheader32", NULL, add_headers},
    {L"systreeview32", "tree", add_tree_items},          {L"systabcontrol32", "tablist", add_tabs},
    {L"msctls_statusbar32", "status", add_status_parts},
};

/* The memory is left to a program that has not answered, which may still write to it. */
static void add_remote_items(HdPlace place, void (*add_items)(Remote *remote)) {
    DWORD pid = 0;
    GetWindowThreadProcessId(place.window, &pid);
    Remote remote = {place, OpenProcess(PROCESS_VM_OPERATION | PROCESS_VM_READ | PROCESS_VM_WRITE |
                                            PROCESS_QUERY_INFORMATION,
                                        FALSE, pid)};
    BOOL we_are_guests = FALSE, they_are_guests = FALSE;
    IsWow64Process(GetCurrentProcess(), &we_are_guests);
    IsWow64Process(remote.process, &they_are_guests);
    remote.is_64_bit = we_are_guests && !they_are_guests;
    remote.memory = VirtualAllocEx(remote.process, NULL, REMOTE_BYTES, MEM_COMMIT, PAGE_READWRITE);
    if (remote.memory) {
        add_items(&remote);
        if (hd_window_answers(place.window, 1000)) {
            VirtualFreeEx(remote.process, remote.memory, 0, MEM_RELEASE);
        }
    }
    CloseHandle(remote.process);
}

bool hd_lists_add(HdPlace *place, HdElement element) {
    wchar_t class_name[64] = L"";
    GetClassNameW(place->window, class_name, HD_COUNT(class_name));
    for (size_t i = 0; i < HD_COUNT(list_kinds); i++) {
        if (hd_contains(class_name, list_kinds[i].class_part)) {
            element.role = hd_lists_is_table(place->window) ? "table" : list_kinds[i].role;
            if (hd_reading_add(place, element)) {
                add_remote_items(*place, list_kinds[i].add_items);
            }
            return true;
        }
    }
    return false;
}
