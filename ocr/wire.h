/* What the service and `hotdesk-ocr LANGUAGE` say to each other. The program greets, and then
 * answers each line's picture with its words, until the socket closes. */
#pragma once

#include <stdint.h>

#define HD_OCR_SERVICE_FD 3
#define HD_OCR_LINE_MAX_SIDE 4096
#define HD_OCR_LINE_MAX_WORDS 1024

typedef struct {
    char missing[80];     /* a language that was asked for and could not be loaded; or empty */
    char installed[1024]; /* those that there are, with commas between them */
} HdOcrGreeting;

/* A byte for each pixel follows: black ink on white. */
typedef struct {
    uint32_t width;
    uint32_t height;
} HdOcrQuestion;

/* An answer is a uint32_t, and that many of these. */
typedef struct {
    int32_t x0, x1; /* in the line's picture */
    char text[504];
} HdOcrWireWord;
