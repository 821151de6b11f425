#include "flows/batch.h"
#include "tests/unit/unit.h"

#define TYPING "row: [{action: type, text: '{{A}}{{B}}'}]\n"
#define RULE(rule) "version: 2\nkey: A\ncolumns: {B: {" rule "}}\n" TYPING
#define MONEY RULE("type: number, decimal: ',', format: '0.00'")
#define TOTALLED MONEY "control_total: {column: B, row: {equals: Summe}}\n"
#define NAMED "version: 2\nkey: A\ncolumns: {B: {type: number}, C: {}}\n" TYPING
#define DOCUMENTS                                                                                  \
    "version: 2\nkey: A\ncolumns: {B: {required: true}}\n"                                         \
    "row: [{action: type, text: '{{B}}'}, {for_each: line, steps: [{reject: '{{C}}'}]}]\n"

typedef struct {
    const char *flow, *rows, *expected;
} Case;

static GBytes *load(const char *path, size_t max_bytes, GError **error) {
    static const char text[] = "version: 2\nsteps: [{include: self.yaml}]";
    return g_bytes_new_static(text, sizeof text - 1);
}

/* The rows' values as JSON without its quotes, or else the error. */
static char *make(const Case *test) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) yaml = g_bytes_new_static(test->flow, strlen(test->flow));
    g_autoptr(HdFlow) flow = hd_flow_parse("f", yaml, load, &error);
    if (!flow) {
        return g_strdup(error->message);
    }
    g_autofree const char **columns = hd_flow_column_names(flow);
    g_autoptr(GBytes) csv = g_bytes_new_static(test->rows, strlen(test->rows));
    g_autoptr(HdSheet) sheet = hd_sheet_read(&(HdSheetOptions){"r", columns}, csv, &error);
    g_autoptr(GArray) ignored = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GPtrArray) rows = sheet ? hd_batch_make(flow, sheet, ignored, &error) : NULL;
    if (!rows) {
        return g_strdup(error->message);
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const HdRow *row = rows->pdata[i];
        g_autofree char *lines = row->lines ? hd_json_dump(row->lines) : g_strdup("");
        g_string_append_printf(text, "%s=%s%s;", row->key,
                               json_string_value(json_object_get(row->values, "B")), lines);
    }
    g_string_replace(text, "\"", "", 0);
    return g_string_free(text, FALSE);
}

static void assert_faults(const Case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        g_autofree char *made = make(&cases[i]);
        if (!strstr(made, cases[i].expected)) {
            fail_msg("expected \"%s\", got \"%s\"", cases[i].expected, made);
        }
    }
}

static void rules_give_the_values_to_type(void **state) {
    static const Case cases[] = {
        {MONEY, "A;B\n1;1.234,5\n2; \n3;-7\n", "1=1234.50;2=;3=-7.00;"},
        {RULE("type: number"), "A;B\n1; 12,50\n", "1=12,50;"},
        {RULE("type: date, format: '%d.%m.%Y'"), "A;B\n1;2024-02-01\n", "1=01.02.2024;"},
        {RULE("choices: [EUR, USD]"), "A;B\n1;eur \n", "1=EUR;"},
        {RULE("choices: {Debit: D, '#N/A': ''}"), "A;B\n1;Debit\n2;#N/A\n", "1=D;2=;"},
        {RULE("pattern: '\\d+E\\+\\d+'"), "A;B\n1;1E+12\n", "1=1E+12;"},
        {RULE("line_breaks: true"), "A;B\n1;\"a\r\nb\"\n", "1=a\nb;"},
        {RULE(""), "A;B\nTotal;#1 fan!\n2;#FF0000\n", "Total=#1 fan!;2=#FF0000;"},
        {RULE("") "short_rows: true", "A;B;C\n1;x\n", "1=x;"},
        {MONEY "ignore: [{matches: 'Seite \\d+'}, {column: A, equals: [zwischensumme, '']}]",
         "A;B\n1;2\nZwischensumme;#NV\n;5\nSeite 1\n", "1=2.00;"},
        {TOTALLED "ignore: [{matches: 'S.*'}]", "A;B\n1;0,1\nSub;0,1\n2;0,2\nSumme;0,30\n",
         "1=0.10;2=0.20;"},
        {NAMED, "A;B;C\n1;1;x\n2;2;x\n3;3;x\n", "1=1;2=2;3=3;"},
        {NAMED "ignore: []", "A;B;C\n1;1;x\n2;2;x\n3;3;\n", "1=1;2=2;3=3;"},
        {DOCUMENTS, "A;B;C\n1;x;a\n1;;b\n1;x;c\n2;y;d\n", "1=x[{C:a},{C:b},{C:c}];2=y[{C:d}];"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *made = make(&cases[i]);
        assert_string_equal(made, cases[i].expected);
    }
}

static void what_breaks_a_rule_is_refused_with_its_cell(void **state) {
    static const Case cases[] = {
        {MONEY, "X;A;B\n\"a\nb\";1;1,5\n;2;12.50\n", "r:4: cell C3 (B): \"12.50\" is not a number"},
        {MONEY, "A;B\n1;1,005\n", "more decimals"},
        {RULE("type: number"), "A;B\n1;1.234\n", "\"1.234\" is ambiguous"},
        {RULE("type: number"), "A;B\n1;1,5\n2;12.50\n", "B3 (B): \"12.50\" has another decimal"},
        {MONEY, "A;B\n1;1 €\n2;$2\n", "another currency"},
        {RULE("type: date"), "A;B\n1;01/02/2024\n", "is ambiguous"},
        {RULE("required: true"), "A;B\n1;\xc2\xa0\n", "B2 (B): \"\xc2\xa0\" is empty"},
        {RULE("pattern: '\\d{2}|x'"), "A;B\n1;123\n", "does not match"},
        {RULE("choices: [a, b]"), "A;B\n1;c\n", "choices: a, b"},
        {RULE(""), "A;B\n\"1\n\";x\n", "A2 (A): \"1 \" has a line break"},
        {RULE(""), "A;B\n1;a\tb\n", "or a tab"},
        {RULE(""), "A;B\n1;4,00638E+12\n", "has shortened"},
        {RULE(""), "A;B\n1;#¡VALOR!\n", "error value"},
        {"version: 1\n" TYPING, "A;B\n1;#NV\n", "\"#NV\" is a spreadsheet's error value"},
        {MONEY, "A;B;C\n1;12\n", "r:2: this row has fewer cells"},
        {MONEY, "A;B\n1;x\nSeite 1\n3;y\n", "number\nr:3: this row has no separator"},
        {TOTALLED, "A;B\n1;0,1\nSumme;0,11\n",
         "B3 (B): \"0,11\" is the control total, but the "
         "rows add up to 0.10"},
        {TOTALLED, "A;B\n1;0,1\n", "has no row for the flow's 'control_total'"},
        {TOTALLED, "A;B\nSumme;0\nSumme;0\n", "r:3: line 2 is the control total already"},
        {NAMED, "A;B;C\n1;1;x\n2;2;x\n3;3;\n", "B4 (B): \"3\" is the sum of the rows above"},
        {DOCUMENTS, "A;B;C\n1;x;a\n1;y;b\n", "B3 (B): \"y\" differs from the document's first"},
        {DOCUMENTS, "A;B;C\n1;x;a\n2;x;b\n1;x;c\n", "r:4: line 2 has the key \"1\" too: put"},
    };
    assert_faults(cases, G_N_ELEMENTS(cases));
}

static void faults_and_lines_are_bounded(void **state) {
    g_autoptr(GString) rows = g_string_new("A;B;C\n");
    for (int i = 0; i <= HD_BATCH_MAX_LINES; i++) {
        g_string_append(rows, "1;x;a\n");
    }
    const Case cases[] = {
        {DOCUMENTS, rows->str, "r:1002: a document has at most 1000 lines"},
        {RULE(""), rows->str, "'key'\nand 980 more"},
    };
    assert_faults(cases, G_N_ELEMENTS(cases));
}

static void a_mistake_in_the_flow_names_its_cause(void **state) {
    static const Case cases[] = {
        {"```yaml\nversion: 1\n" TYPING "```\n", "", "f:1: this is a Markdown fence"},
        {"version: 1\nrow:\n\xc2\xa0 - {action: wait}\n", "", "f:3: this line has a no-break"},
        {"version: 1\nrow: [{action:\xc2\xa0wait}]\n", "", "f:2: this line has a no-break"},
        {"version: 1\ncolumns: {}\n" TYPING, "", "f:2: 'columns' needs \"version: 2\""},
        {"version: 1\nrow: [{action: read_text, into: X}]", "", "'into' needs \"version: 2\""},
        {RULE("type: date, format: dd.mm.yyyy"), "", "f:3: 'format' must be like"},
        {RULE("type: number, format: '%.2f'"), "", "f:3: 'format' must be like"},
        {RULE("decimal: ','"), "", "unknown key 'decimal'"},
        {RULE("pattern: 'a)(b'"), "", "f:3: Error while compiling"},
        {RULE("") "control_total: {column: B, row: {equals: x}}", "", "needs 'type: number'"},
        {RULE("") "ignore: [{column: A}]", "", "give 'equals' or 'matches'"},
        {RULE("") "verify: [{action: read_field, into: b}]", "", "\"b\" is a column"},
        {RULE("") "verify: [{reject: x}]", "", "only 'row' can have 'reject'"},
        {RULE("") "finish: [{settle: done}]", "", "only 'verify' can have 'settle'"},
        {RULE("") "finish: [{action: type, text: '{{A}}'}]", "", "{{A}} has a value only in"},
        {RULE("") "verify: [{if_value: B, above: '1,5', then: []}]", "", "must be a number"},
        {"version: 2\nrow: [{for_each: line, steps: []}]", "", "'for_each' needs a 'key'"},
        {"version: 2\nsetup: [{include: self.yaml}]", "", "self.yaml:2: a flow includes at most"},
        {"version: 2\nsetup: []\nkey: A", "", "'key' needs 'row'"},
    };
    assert_faults(cases, G_N_ELEMENTS(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_give_the_values_to_type),
        cmocka_unit_test(what_breaks_a_rule_is_refused_with_its_cell),
        cmocka_unit_test(faults_and_lines_are_bounded),
        cmocka_unit_test(a_mistake_in_the_flow_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
