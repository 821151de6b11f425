#include "ocr/page.h"
#include "tests/unit/unit.h"

/* Sets the text in cells of 8 by 16, last word first. */
static GArray *page_of(const char *text) {
    GArray *page = hd_ocr_page_new();
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    for (int y = 0; rows[y]; y++) {
        g_auto(GStrv) words = g_strsplit(rows[y], " ", -1);
        for (int i = 0, x = 0; words[i]; i++) {
            int width = 8 * (int)g_utf8_strlen(words[i], -1);
            if (width > 0) {
                HdWord word = {g_strdup(words[i]), {x, y * 16 + i % 2, width, 12}};
                g_array_prepend_val(page, word);
            }
            x += width + 8;
        }
    }
    hd_ocr_page_arrange(page);
    return page;
}

static void words_come_in_reading_order(void **state) {
    g_autoptr(GArray) page = page_of("a b   c\nd e");
    g_autofree char *text = hd_ocr_page_text(page);
    assert_string_equal(text, "a b c\nd e");
}

static void nothing_beside_two_rows_joins_them(void **state) {
    for (int height = 2; height <= 160; height += 2) {
        for (int y = -height; y < 32; y++) {
            g_autoptr(GArray) page = page_of("What is it\nYour full name");
            HdWord beside = {g_strdup("@"), {300, y, height, height}};
            g_array_append_val(page, beside);
            hd_ocr_page_arrange(page);
            g_autofree char *text = hd_ocr_page_text(page);
            assert_non_null(strstr(text, "What is it"));
            assert_non_null(strstr(text, "Your full name"));
        }
    }
}

static void text_is_found_as_whole_words(void **state) {
    static const struct {
        const char *screen, *wanted;
        bool exact;
        const char *matches; /* W for a whole label, p for a part of one */
    } cases[] = {
        {"Save    Save as\nUnsaved", "save", false, "Wp"},
        {"Name: Ann", "Name", false, "p"},
        {"v Save    Do save", "Save", false, "Wp"},
        {"Name:", "Name", true, "W"},
        {"Saveas", "Save as", false, "W"},
        {"Save\nas", "Save as", false, ""},
        {"Save          as", "Save as", false, ""},
        {"004711 1,125.00", "4711", false, ""},
        {"004711 1,125.00", "125", false, ""},
        {"004711 1,125.00", "1,125.00", false, "p"},
        {"MULLER", "Müller", false, "W"},
        {"Muller", "Müller", true, ""},
        {"lnvoice N0—O’Neil", "Invoice NO-O'Neil", true, "W"},
        {"fail", "fall", false, ""},
        {"請求書を保存", "保存", false, "p"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) page = page_of(cases[i].screen);
        g_autoptr(GArray) matches = hd_ocr_page_find(page, cases[i].wanted, cases[i].exact);
        g_autoptr(GString) kinds = g_string_new(NULL);
        for (guint j = 0; j < matches->len; j++) {
            g_string_append_c(kinds, g_array_index(matches, HdMatch, j).is_whole ? 'W' : 'p');
        }
        if (!g_str_equal(kinds->str, cases[i].matches)) {
            fail_msg("\"%s\" in \"%s\" gave \"%s\"", cases[i].wanted, cases[i].screen, kinds->str);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_come_in_reading_order),
        cmocka_unit_test(nothing_beside_two_rows_joins_them),
        cmocka_unit_test(text_is_found_as_whole_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
