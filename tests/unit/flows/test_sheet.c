#include "flows/csv.h"
#include "flows/sheet.h"
#include "tests/unit/unit.h"

#define BYTES(literal) (literal), sizeof(literal) - 1

static const char *const columns[] = {"Code", "Full name", NULL};

/* Each row as "LINE:VALUE|VALUE;", or else the error. */
static char *read_as(const char *data, size_t size, const char *const *wanted,
                     const char *encoding) {
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(HdSheet) sheet =
        hd_sheet_read(&(HdSheetOptions){"a.csv", wanted, encoding}, bytes, &error);
    GString *text = g_string_new(sheet ? "" : error->message);
    for (guint i = 0; sheet && i < sheet->rows->len; i++) {
        const HdSheetRow *row = &g_array_index(sheet->rows, HdSheetRow, i);
        if (row->misshape) {
            g_string_printf(text, "a.csv:%zu: %s", row->line, row->misshape);
            break;
        }
        g_autofree char *values = g_strjoinv("|", row->values);
        g_string_append_printf(text, "%zu:%s;", row->line, values);
    }
    return g_string_free(text, FALSE);
}

typedef struct {
    const char *data;
    size_t size;
    const char *expected;
} Case;

static void files_are_read_as_spreadsheets_save_them(void **state) {
    static const Case cases[] = {
        {BYTES("Code,Full name\n007,Zoë"), "2:007|Zoë;"},
        {BYTES("\xef\xbb\xbf\"Code\";Full name\r\n1,5;a, b\r\n"), "2:1,5|a, b;"},
        {BYTES("Code\tFull name\r1\ta;b,c\r"), "2:1|a;b,c;"},
        {BYTES("Code,Full name\r\r\n1,a\r\r\n"), "2:1|a;"},
        {BYTES("sep=^\nCode^Full name\n1^a;b\n"), "3:1|a;b;"},
        {BYTES("Code;Full name\n1;Zo\xeb \x80\n\x1a"), "2:1|Zoë €;"},
        {BYTES("Code,Full name\r\n1,\"a\r\n\"\"b\"\"\"\r\n2,c\r\n"), "2:1|a\n\"b\";4:2|c;"},
        {BYTES("Sales, \"May\n\n;;\nCode;Full name;\n;;\n \n1;a;\n\n"), "7:1|a;"},
        {BYTES("Other, FULL_NAME\xc2\xa0, code \nx, \"a, b\", 1\n"), "2:1|a, b;"},
        {BYTES("Code,Full name\n 1 ,5\" disk \n"), "2: 1 |5\" disk ;"},
        {BYTES("Code,Full name\n1,a\nCode,Full name\n2,b\n"), "2:1|a;4:2|b;"},
        {BYTES("Other,Code,Full name\nx,1\n"), "2:1|;"},
        {BYTES("Code,Full name\n"), ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *read = read_as(cases[i].data, cases[i].size, columns, NULL);
        assert_string_equal(read, cases[i].expected);
    }
}

static void wide_encodings_are_found_with_or_without_a_mark(void **state) {
    const char *const encodings[] = {"UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        gsize size = 0;
        g_autofree char *data = g_convert("Code\tFull name\r\n1\t請求\r\n", -1, encodings[i],
                                          "UTF-8", NULL, &size, NULL);
        g_autofree char *read = read_as(data, size, columns, NULL);
        assert_string_equal(read, "2:1|請求;");
    }
}

static void another_encoding_can_be_named(void **state) {
    g_autofree char *read = read_as(BYTES("Code,Full name\n1,\xa3\xf3"), columns, "windows-1250");
    assert_string_equal(read, "2:1|Łó;");
}

static void one_column_has_no_separator_and_a_title_may_share_its_name(void **state) {
    const char *const name[] = {"Name", NULL};
    g_autofree char *single = read_as(BYTES("Name\nSmith, Ann\n\"a;b\"\nName\n"), name, NULL);
    assert_string_equal(single, "2:Smith, Ann;3:a;b;4:Name;");
    g_autofree char *titled = read_as(BYTES("Name;\nCity;Name\nOslo;Ann\n"), name, NULL);
    assert_string_equal(titled, "3:Ann;");
}

static void what_is_in_doubt_is_refused_with_its_line(void **state) {
    static const Case cases[] = {
        {BYTES(""), "a.csv is empty"},
        {BYTES("\xd0\xcf\x11\xe0"), "a.csv is an old Excel workbook"},
        {BYTES("Title\nCode;Nom\n"), "a.csv:2: the header must name the column \"Full name\"; it"},
        {BYTES("Code,Full name,code\n"), "a.csv:1: the header must name the column \"Code\" only"},
        {BYTES("Code,Full name\n1,Smith, Ann\n"), "a.csv:2: this row has more cells"},
        {BYTES("Code,Full name\n1,a\nPage 1\n"), "a.csv:3: this row has no separator"},
        {BYTES("Code,Full name\n1,a\n2,\"b\n3,c\n"), "a.csv:3: a quote is opened"},
        {BYTES("Code,Full name\n1,\"Big\" Joe\n"), "a.csv:2: text follows a closing quote"},
        {BYTES("Code,Full name\n1,Zoë\n2,Zo\xeb\n"),
         "a.csv:3: this line is not UTF-8, though line 2"},
        {BYTES("Code,Full name\n1,a\x81\n"), "a.csv:2: this is not text in Windows-1252"},
        {BYTES("Code,Full name\n1,a\0b\n"), "a.csv:2: this is not text in UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *read = read_as(cases[i].data, cases[i].size, columns, NULL);
        if (!g_str_has_prefix(read, cases[i].expected)) {
            fail_msg("expected \"%s\", got \"%s\"", cases[i].expected, read);
        }
    }
}

static void a_header_with_too_many_columns_is_called_that(void **state) {
    static const struct {
        const char *start;
        size_t more_columns;
        const char *expected;
    } cases[] = {
        {"Code;Full name", HD_CSV_MAX_COLUMNS - 2, "2:1|a;"},
        {"Code;Full name", HD_CSV_MAX_COLUMNS - 1, "a.csv:1: there are more than 16384 columns"},
        {"sep=;\nCode;Full name", HD_CSV_MAX_COLUMNS, "a.csv:2: there are more than 16384 columns"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *more = g_strnfill(cases[i].more_columns, ';');
        g_autofree char *data = g_strconcat(cases[i].start, more, "\n1;a\n", NULL);
        g_autofree char *read = read_as(data, strlen(data), columns, NULL);
        assert_string_equal(read, cases[i].expected);
    }
}

static void any_bytes_give_text_or_an_error(void **state) {
    static const char pieces[][12] = {"Code", "Full name", ",",    ";",        "\"", "\n", "\r",
                                      " ",    "sep=",      "\xeb", "\xff\xfe", "é",  ""};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) data = g_string_new(round % 2 ? "Code,Full name\n" : "");
        for (int count = g_rand_int_range(random, 0, 16); count > 0; count--) {
            const char *piece = pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];
            g_string_append_len(data, piece, (gssize)MAX(strlen(piece), 1));
        }
        g_autofree char *read = read_as(data->str, data->len, columns, NULL);
        assert_true(g_utf8_validate(read, -1, NULL));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_read_as_spreadsheets_save_them),
        cmocka_unit_test(wide_encodings_are_found_with_or_without_a_mark),
        cmocka_unit_test(another_encoding_can_be_named),
        cmocka_unit_test(one_column_has_no_separator_and_a_title_may_share_its_name),
        cmocka_unit_test(what_is_in_doubt_is_refused_with_its_line),
        cmocka_unit_test(a_header_with_too_many_columns_is_called_that),
        cmocka_unit_test(any_bytes_give_text_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
