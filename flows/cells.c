#include "flows/cells.h"

#include "flows/date.h"

#include <string.h>

enum {
    MAX_LISTED_BYTES = 300,
};

#define REFUSE(...) (hd_error_set(error, HD_ERROR_INVALID_REQUEST, __VA_ARGS__), (char *)NULL)

/* Their words differ by language. Most are known by their shape: #REF!, #NAME?, #¡VALOR!, #DIV/0!,
 * and ##### for a column that is too narrow. The rest mean "not available". */
static bool is_error_value(const char *text) {
    return (*text == '#' || g_str_has_prefix(text, "Err:")) &&
           g_regex_match_simple("\\A(#[¡¿]?[\\p{Lu}_/.0 ]{2,20}[!?]|#{3,}|Err:5\\d\\d|"
                                "#(N/A|NV|N/D|N/B|I/T|YOK|SAKNAS|PUUTTUU|HIÁNYZIK|NENÍ_K_DISPOZICI|"
                                "Н/Д|GETTING_DATA))\\z",
                                text, 0, 0);
}

/* As in 4,00638E+12. */
static bool is_shortened_number(const char *text) {
    return strstr(text, "E+") &&
           g_regex_match_simple("\\A-?\\d([.,]\\d+)?E\\+\\d{2,3}\\z", text, 0, 0);
}

static char *choose(const HdColumn *column, const char *text, GError **error) {
    const json_t *exact = json_object_get(column->choices, text);
    if (exact) {
        return g_strdup(json_string_value(exact));
    }
    g_autoptr(GString) list = g_string_new(NULL);
    const char *written;
    json_t *typed;
    json_object_foreach (column->choices, written, typed) {
        if (hd_sheet_is_same_text(written, text)) {
            return g_strdup(json_string_value(typed));
        }
        if (list->len < MAX_LISTED_BYTES) {
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", written);
        }
    }
    return REFUSE("is none of the column's choices: %s", list->str);
}

static char *significant_digits(const char *text) {
    GString *digits = g_string_new(NULL);
    for (; *text; text++) {
        if (g_ascii_isdigit(*text) && (digits->len > 0 || *text != '0')) {
            g_string_append_c(digits, *text);
        }
    }
    return g_string_free(digits, FALSE);
}

/* A formula's 14.875 that the sheet shows as 14.88 is 14.88 to whoever keys it. */
static bool is_shown_rounded(const char *shown, HdNumber number, int decimals) {
    g_autofree char *rounded =
        hd_number_format(number, (HdNumberFormat){1, decimals, decimals, '.'});
    g_autofree char *first = significant_digits(rounded);
    g_autofree char *second = significant_digits(shown);
    return g_str_equal(first, second);
}

static const char *keep_style(HdNumberStyle *before, HdNumberStyle now) {
    if (now.decimal && before->decimal && now.decimal != before->decimal) {
        return "has another decimal mark than the numbers above it";
    }
    if (now.currency && before->currency && now.currency != before->currency) {
        return "has another currency than the numbers above it";
    }
    before->decimal = (char)(now.decimal ? now.decimal : before->decimal);
    before->currency = now.currency ? now.currency : before->currency;
    return NULL;
}

static char *judge_number(HdCellJudge *judge, const char *text, HdCell cell, HdNumber *number,
                          GError **error) {
    const HdColumn *column = judge->column;
    bool is_stored = cell.kind == HD_CELL_NUMBER;
    if (cell.kind == HD_CELL_DATE) {
        return REFUSE("is a date, and not a number");
    }
    if (is_stored && strchr(text, '%')) {
        return REFUSE("is a percentage, whose number is %s: take the column's 'type' away to have "
                      "it typed as it is shown",
                      cell.value);
    }
    HdNumberStyle style;
    const char *problem = hd_number_parse(
        is_stored ? cell.value : text, (char)(is_stored ? '.' : column->decimal), number, &style);
    if (is_stored && (column->has_number_format || column->decimal)) {
        style.decimal = 0;
    }
    if (problem || (problem = keep_style(&judge->style, style))) {
        return REFUSE("%s", problem);
    }
    if (!column->has_number_format) {
        return is_stored ? hd_number_format(
                               *number, HD_NUMBER_PLAIN(column->decimal ? column->decimal : '.'))
                         : g_strdup(text);
    }
    int decimals = column->number_format.max_decimals;
    HdNumber rounded = hd_number_round(*number, decimals);
    if (rounded != *number && !(is_stored && is_shown_rounded(text, *number, decimals))) {
        return REFUSE("has more decimals than the column's 'format': round it in the sheet");
    }
    *number = rounded;
    return hd_number_format(rounded, column->number_format);
}

static char *judge_date(const HdColumn *column, const char *text, HdCell cell, GError **error) {
    const char *problem = NULL;
    g_autoptr(GDateTime) date =
        hd_date_parse(cell.kind == HD_CELL_DATE ? cell.value : text, column->date_order, &problem);
    return date ? g_date_time_format(date, column->date_format) : REFUSE("%s", problem);
}

char *hd_cell_judge(HdCellJudge *judge, const char *text, HdCell cell, HdNumber *number,
                    GError **error) {
    const HdColumn *column = judge->column;
    g_autofree char *trimmed = hd_sheet_trim(text);
    *number = 0;
    if (!column->choices && is_error_value(trimmed)) {
        return REFUSE("is a spreadsheet's error value");
    }
    if (cell.kind == HD_CELL_INEXACT) {
        return REFUSE("has more than the 15 digits that a spreadsheet keeps: store it as text");
    }
    if (judge->flow->version == 1) {
        return g_strdup(text);
    }
    bool is_plain = column->type == HD_COLUMN_TEXT && !column->pattern && !column->choices;
    if (!*trimmed) {
        return g_strdup("");
    }
    if (!column->has_line_breaks && !column->choices &&
        strpbrk(is_plain ? text : trimmed, "\n\t")) {
        return REFUSE("has a line break or a tab, which would press Return or Tab: remove it, or "
                      "give the column 'line_breaks: true'");
    }
    if (column->pattern && !g_regex_match(column->pattern, trimmed, 0, NULL)) {
        return REFUSE("does not match the column's 'pattern'");
    }
    if (!column->pattern && cell.kind == HD_CELL_TEXT && is_shortened_number(trimmed)) {
        return REFUSE("is a number that a spreadsheet has shortened: format its column as text "
                      "there, and fill it in again");
    }
    return column->choices                    ? choose(column, trimmed, error)
           : column->type == HD_COLUMN_NUMBER ? judge_number(judge, trimmed, cell, number, error)
           : column->type == HD_COLUMN_DATE   ? judge_date(column, trimmed, cell, error)
                                              : g_strdup(is_plain ? text : trimmed);
}
