/* The words that were read off a screen, and finding text among them. */
#pragma once

#include "streaming/rect.h"

typedef struct {
    char *text; /* UTF-8, not empty */
    HdRect box;
    int row; /* from 0, once the page is arranged */
} HdWord;

/* A page is an array of HdWord that owns their text. */
GArray *hd_ocr_page_new(void);

/* Puts the words into rows, in reading order. What follows needs that. */
void hd_ocr_page_arrange(GArray *page);

/* A line for each row, with a space between words. */
char *hd_ocr_page_text(const GArray *page);

typedef struct {
    HdRect box;
    guint first_word;
    guint last_word;
    bool is_whole; /* it is all of a label, and not only a part of one */
} HdMatch;

/* A new array of HdMatch, in reading order: each place where `text` stands as whole words of one
 * row. Spaces never count, and neither do case and accents unless `exact`. */
GArray *hd_ocr_page_find(const GArray *page, const char *text, bool exact);

/* The label that a match is in: its words, and those close beside them. */
char *hd_ocr_page_label(const GArray *page, const HdMatch *match);
