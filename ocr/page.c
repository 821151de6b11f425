#include "ocr/page.h"

#include <stdlib.h>
#include <string.h>

/* Gaps between words, in tenths of their height. */
enum {
    LABEL_GAP = 11,
    MATCH_GAP = 40,
};

/* An icon before a label is often read as a letter. */
#define ICON_CHARACTERS 1

/* A dash or a point counts as this high. */
#define LEAST_ROW_HEIGHT 10

static void clear_word(void *data) {
    g_free(((HdWord *)data)->text);
}

GArray *hd_ocr_page_new(void) {
    GArray *page = g_array_new(FALSE, FALSE, sizeof(HdWord));
    g_array_set_clear_func(page, clear_word);
    return page;
}

static HdWord *word_at(const GArray *page, guint index) {
    return &g_array_index(page, HdWord, index);
}

static int middle(HdRect box) {
    return box.y + box.height / 2;
}

static int compare_heights(const void *a, const void *b) {
    return middle(((const HdWord *)a)->box) - middle(((const HdWord *)b)->box);
}

static int compare_places(const void *first, const void *second) {
    const HdWord *a = first, *b = second;
    return a->row != b->row ? a->row - b->row : a->box.x - b->box.x;
}

/* A word joins the row of the one before it if the middle halves of their heights meet, unless it
 * lies below any word there. So a picture or a heading beside two rows does not join them. */
void hd_ocr_page_arrange(GArray *page) {
    g_array_sort(page, compare_heights);
    double reach = 0, bottom = 0;
    for (int i = 0, row = -1; i < (int)page->len; i++) {
        HdWord *word = word_at(page, (guint)i);
        double quarter = MAX(word->box.height, LEAST_ROW_HEIGHT) / 4.0;
        if (i == 0 || middle(word->box) - quarter > MIN(reach, bottom)) {
            bottom = G_MAXDOUBLE;
            row++;
        }
        reach = middle(word->box) + quarter;
        bottom = MIN(bottom, reach + quarter);
        word->row = row;
    }
    g_array_sort(page, compare_places);
}

static char *join(const GArray *page, guint first, guint end) {
    GString *text = g_string_new(NULL);
    for (guint i = first; i < end; i++) {
        if (i > first) {
            g_string_append_c(text,
                              word_at(page, i)->row == word_at(page, i - 1)->row ? ' ' : '\n');
        }
        g_string_append(text, word_at(page, i)->text);
    }
    return g_string_free(text, FALSE);
}

char *hd_ocr_page_text(const GArray *page) {
    return join(page, 0, page->len);
}

/* Whether the word at `index` stands close after the one before it. */
static bool follows(const GArray *page, guint index, int gap_tenths) {
    if (index == 0 || index >= page->len) {
        return false;
    }
    const HdWord *before = word_at(page, index - 1), *word = word_at(page, index);
    int gap = word->box.x - (before->box.x + before->box.width);
    return before->row == word->row &&
           gap * 10 <= MAX(before->box.height, word->box.height) * gap_tenths;
}

typedef struct {
    gunichar character;
    guint word;
} Letter;

static gunichar plain_punctuation(gunichar character) {
    switch (g_unichar_type(character)) {
    case G_UNICODE_DASH_PUNCTUATION:
        return '-';
    case G_UNICODE_INITIAL_PUNCTUATION:
    case G_UNICODE_FINAL_PUNCTUATION:
        return '\'';
    default:
        return character == '"' || character == '`' ? '\'' : character;
    }
}

static void add_letters(GArray *letters, const char *text, guint word, bool exact) {
    g_autofree char *normal =
        g_utf8_normalize(text, -1, exact ? G_NORMALIZE_NFKC : G_NORMALIZE_NFKD);
    for (const char *at = normal; at && *at; at = g_utf8_next_char(at)) {
        Letter letter = {plain_punctuation(g_utf8_get_char(at)), word};
        if (!g_unichar_isspace(letter.character) &&
            (exact || !g_unichar_ismark(letter.character))) {
            g_array_append_val(letters, letter);
        }
    }
}

/* Many fonts draw each of these groups alike. */
static bool look_alike(gunichar a, gunichar b, bool exact) {
    static const char *const groups[] = {"Il|", "O0"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        if (g_utf8_strchr(groups[i], -1, a) && g_utf8_strchr(groups[i], -1, b)) {
            return true;
        }
    }
    return exact ? a == b : g_unichar_tolower(a) == g_unichar_tolower(b);
}

static const Letter *letter_at(const GArray *letters, guint index) {
    return &g_array_index(letters, Letter, index);
}

/* Chinese and Japanese have no spaces between words. */
static bool is_in_word(const Letter *letter) {
    return g_unichar_isalnum(letter->character) && !g_unichar_iswide(letter->character);
}

static bool is_digit(const GArray *letters, guint index, guint word) {
    return index < letters->len && letter_at(letters, index)->word == word &&
           g_unichar_isdigit(letter_at(letters, index)->character);
}

/* Whether a word may end before the letter at `index`. "125" is not to be found in "1,125.00". */
static bool is_boundary(const GArray *letters, guint index) {
    if (index == 0 || index == letters->len) {
        return true;
    }
    const Letter *before = letter_at(letters, index - 1), *after = letter_at(letters, index);
    guint word = after->word;
    bool is_in_number =
        (is_digit(letters, index - 1, word) && is_digit(letters, index + 1, word)) ||
        (is_digit(letters, index - 2, word) && is_digit(letters, index, word));
    return before->word != word || (!is_in_number && !(is_in_word(before) && is_in_word(after)));
}

static bool stands_at(const GArray *page, const GArray *letters, guint start, const GArray *wanted,
                      bool exact) {
    for (guint i = 0; i < wanted->len; i++) {
        const Letter *letter = letter_at(letters, start + i);
        bool starts_word = i > 0 && letter->word != letter[-1].word;
        if (!look_alike(letter->character, letter_at(wanted, i)->character, exact) ||
            (starts_word && !follows(page, letter->word, MATCH_GAP))) {
            return false;
        }
    }
    return is_boundary(letters, start) && is_boundary(letters, start + wanted->len);
}

/* Whether a letter or a digit of the same label lies beyond `index`, going by `step`. */
static bool label_goes_on(const GArray *page, const GArray *letters, guint index, int step) {
    for (guint next = index + (guint)step; next < letters->len; index = next, next += (guint)step) {
        guint from = letter_at(letters, index)->word, to = letter_at(letters, next)->word;
        if (from != to && !follows(page, MAX(from, to), LABEL_GAP)) {
            return false;
        }
        bool may_be_icon =
            step < 0 && from != to && g_utf8_strlen(word_at(page, to)->text, -1) <= ICON_CHARACTERS;
        if (may_be_icon) {
            return false;
        }
        if (g_unichar_isalnum(letter_at(letters, next)->character)) {
            return true;
        }
    }
    return false;
}

GArray *hd_ocr_page_find(const GArray *page, const char *text, bool exact) {
    g_autoptr(GArray) letters = g_array_new(FALSE, FALSE, sizeof(Letter));
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(Letter));
    for (guint i = 0; i < page->len; i++) {
        add_letters(letters, word_at(page, i)->text, i, exact);
    }
    add_letters(wanted, text, 0, exact);
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(HdMatch));
    for (guint start = 0; wanted->len > 0 && start + wanted->len <= letters->len; start++) {
        if (!stands_at(page, letters, start, wanted, exact)) {
            continue;
        }
        guint last = start + wanted->len - 1;
        HdMatch match = {
            .first_word = letter_at(letters, start)->word,
            .last_word = letter_at(letters, last)->word,
            .is_whole =
                !label_goes_on(page, letters, start, -1) && !label_goes_on(page, letters, last, 1),
        };
        for (guint i = match.first_word; i <= match.last_word; i++) {
            match.box = hd_rect_union(match.box, word_at(page, i)->box);
        }
        g_array_append_val(matches, match);
        start = last;
    }
    return matches;
}

char *hd_ocr_page_label(const GArray *page, const HdMatch *match) {
    guint first = match->first_word, end = match->last_word + 1;
    while (follows(page, first, LABEL_GAP)) {
        first--;
    }
    while (follows(page, end, LABEL_GAP)) {
        end++;
    }
    return join(page, first, end);
}
