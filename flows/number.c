#include "flows/number.h"

#include <string.h>

enum {
    MINUS_SIGN = 0x2212,
    CURLY_APOSTROPHE = 0x2019,
};

#define NO_NUMBER "is not a number"

/* What stands before and after the digits. */
typedef struct {
    int signs;
    int open_brackets;
    bool is_negative;
    gunichar currency;
} Affixes;

static HdNumber power_of_ten(int exponent) {
    HdNumber power = 1;
    while (exponent-- > 0) {
        power *= 10;
    }
    return power;
}

static const char *skip_affixes(const char *at, char bracket, Affixes *affixes) {
    for (; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (*at == '-' || *at == '+' || character == MINUS_SIGN) {
            affixes->signs++;
            affixes->is_negative = *at != '+';
        } else if (*at == bracket) {
            affixes->open_brackets += bracket == '(' ? 1 : -1;
            affixes->signs += bracket == '(';
            affixes->is_negative = true;
        } else if (g_unichar_type(character) == G_UNICODE_CURRENCY_SYMBOL && !affixes->currency) {
            affixes->currency = character;
        } else if (!g_unichar_isspace(character)) {
            break;
        }
    }
    return at;
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

static bool parts_thousands(const char *at, char decimal) {
    gunichar character = g_utf8_get_char(at);
    return (*at == (decimal == '.' ? ',' : '.') || *at == '\'' || character == CURLY_APOSTROPHE ||
            g_unichar_isspace(character)) &&
           count_digits(g_utf8_next_char(at)) == 3;
}

static const char *parse_with(const char *text, char decimal, HdNumber *number,
                              HdNumberStyle *style) {
    Affixes affixes = {0};
    const char *at = skip_affixes(text, '(', &affixes);
    bool may_be_grouped = *at != '0' && count_digits(at) >= 1 && count_digits(at) <= 3;
    int digits = 0, decimals = 0;
    *number = 0;
    *style = (HdNumberStyle){0};
    for (; g_ascii_isdigit(*at) || (may_be_grouped && parts_thousands(at, decimal));
         at = g_utf8_next_char(at)) {
        if (*at == '.' || *at == ',') {
            style->decimal = decimal;
        } else if (g_ascii_isdigit(*at) && ++digits <= HD_NUMBER_MAX_DIGITS) {
            *number = *number * 10 + (*at - '0');
        }
    }
    if (*at == decimal && g_ascii_isdigit(at[1])) {
        style->decimal = decimal;
        for (at++; g_ascii_isdigit(*at); at++) {
            *number = ++decimals <= HD_NUMBER_DECIMALS ? *number * 10 + (*at - '0') : *number;
        }
    }
    if (*skip_affixes(at, ')', &affixes) || digits + decimals == 0 || affixes.signs > 1 ||
        affixes.open_brackets != 0) {
        return NO_NUMBER;
    }
    if (digits > HD_NUMBER_MAX_DIGITS || decimals > HD_NUMBER_DECIMALS) {
        return "has more than " G_STRINGIFY(HD_NUMBER_MAX_DIGITS) " digits or " G_STRINGIFY(
            HD_NUMBER_DECIMALS) " decimals";
    }
    *number *= power_of_ten(HD_NUMBER_DECIMALS - decimals) * (affixes.is_negative ? -1 : 1);
    style->currency = affixes.currency;
    return NULL;
}

const char *hd_number_parse(const char *text, char decimal, HdNumber *number,
                            HdNumberStyle *style) {
    HdNumber with_point, with_comma;
    HdNumberStyle point_style, comma_style;
    const char *point_problem = parse_with(text, '.', &with_point, &point_style);
    const char *comma_problem = parse_with(text, ',', &with_comma, &comma_style);
    if (!decimal && !point_problem && !comma_problem && with_point != with_comma) {
        return "is ambiguous, as its mark may be a decimal mark or part thousands: give the "
               "column's 'decimal'";
    }
    bool takes_comma = decimal ? decimal == ',' : !comma_problem;
    *number = takes_comma ? with_comma : with_point;
    if (style) {
        *style = takes_comma ? comma_style : point_style;
    }
    if (takes_comma) {
        return comma_problem && !point_problem ? NO_NUMBER " with a decimal comma" : comma_problem;
    }
    return point_problem && !comma_problem ? NO_NUMBER " with a decimal point" : point_problem;
}

bool hd_number_format_parse(const char *text, HdNumberFormat *format) {
    *format = (HdNumberFormat){0};
    if (text[0] == '#' && text[1] && strchr(".,' ", text[1]) && g_str_has_prefix(text + 2, "##")) {
        format->group = text[1];
        text += strlen("#,##");
    }
    format->min_digits = (int)strspn(text, "0");
    text += format->min_digits;
    format->decimal = format->group == '.' ? ',' : '.';
    if ((*text == '.' || *text == ',') && text[1]) {
        format->decimal = *text++;
        format->min_decimals = (int)strspn(text, "0");
        format->max_decimals = format->min_decimals + (int)strspn(text + format->min_decimals, "#");
    }
    return !text[format->max_decimals] && format->decimal != format->group &&
           format->min_digits >= 1 && format->min_digits <= HD_NUMBER_MAX_DIGITS &&
           format->max_decimals <= HD_NUMBER_DECIMALS;
}

HdNumber hd_number_round(HdNumber number, int decimals) {
    HdNumber unit = power_of_ten(HD_NUMBER_DECIMALS - decimals);
    return (number + (number < 0 ? -unit : unit) / 2) / unit * unit;
}

/* The text is built from its last digit to its first. */
char *hd_number_format(HdNumber number, HdNumberFormat format) {
    number = hd_number_round(number, format.max_decimals);
    HdNumber rest = number < 0 ? -number : number;
    GString *text = g_string_new(NULL);
    for (int place = HD_NUMBER_DECIMALS; place > 0; place--, rest /= 10) {
        if (text->len > 0 || rest % 10 != 0 || place <= format.min_decimals) {
            g_string_append_c(text, (char)('0' + rest % 10));
        }
    }
    if (text->len > 0) {
        g_string_append_c(text, format.decimal);
    }
    for (int place = 0; rest > 0 || place < format.min_digits; place++, rest /= 10) {
        if (format.group && place > 0 && place % 3 == 0) {
            g_string_append_c(text, format.group);
        }
        g_string_append_c(text, (char)('0' + rest % 10));
    }
    if (number < 0) {
        g_string_append_c(text, '-');
    }
    return g_strreverse(g_string_free(text, FALSE));
}
