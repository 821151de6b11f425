/* hotdesk-ocr: Tesseract for one language (wire.h). In a process of its own, the library and its
 * models cost the service nothing until text is read, and all of their memory goes back after. */
#include "ocr/wire.h"

#include <ctype.h>
#include <leptonica/allheaders.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <tesseract/capi.h>

enum {
    MAX_MEMORY_MIB = 1536,
    /* The models were trained on scans, where a line is about this high and has white round it. */
    GOOD_HEIGHT = 36,
    MAX_ENLARGEMENT = 4,
    MARGIN = 4,
    /* A lone letter or sign that Tesseract is less sure of, in percent, is an icon. */
    MIN_CONFIDENCE = 50,
};

static void greet(TessBaseAPI *engine, const char *language, bool is_loaded, FILE *service) {
    HdOcrGreeting greeting = {0};
    char **loaded = TessBaseAPIGetLoadedLanguagesAsVector(engine);
    char *names = strdup(language);
    for (char *rest = names, *name; (name = strsep(&rest, "+")) && !*greeting.missing;) {
        bool is_there = false;
        for (char **other = loaded; is_loaded && *other; other++) {
            is_there |= strcmp(*other, name) == 0;
        }
        snprintf(greeting.missing, sizeof greeting.missing, "%s", is_there ? "" : name);
    }
    char **installed = TessBaseAPIGetAvailableLanguagesAsVector(engine);
    for (char **name = installed; *name; name++) {
        size_t used = strlen(greeting.installed);
        snprintf(greeting.installed + used, sizeof greeting.installed - used, "%s%s",
                 used ? ", " : "", *name);
    }
    fwrite(&greeting, sizeof greeting, 1, service);
    fflush(service);
    free(names);
    TessDeleteTextArray(loaded);
    TessDeleteTextArray(installed);
}

/* Loading several languages succeeds if any one does, and loading none leaves no engine to ask. */
static bool load(TessBaseAPI *engine, const char *language) {
    char *names[] = {"load_system_dawg", "load_freq_dawg"};
    char *values[] = {"0", "0"}; /* a dictionary would correct the very typos that are looked for */
    if (TessBaseAPIInit4(engine, NULL, language, OEM_LSTM_ONLY, NULL, 0, names, values, 2, 0)) {
        return false;
    }
    TessBaseAPISetVariable(engine, "tessedit_do_invert", "0");
    TessBaseAPISetVariable(engine, "user_defined_dpi", "300");
    return true;
}

static PIX *receive_line(FILE *service) {
    HdOcrQuestion question;
    if (fread(&question, sizeof question, 1, service) != 1 ||
        question.width > HD_OCR_LINE_MAX_SIDE || question.height > HD_OCR_LINE_MAX_SIDE) {
        return NULL;
    }
    PIX *line = pixCreate((int)question.width, (int)question.height, 8);
    for (int y = 0; line && y < (int)question.height; y++) {
        for (int x = 0; x < (int)question.width; x++) {
            pixSetPixel(line, x, y, (uint8_t)getc(service));
        }
    }
    return line;
}

static bool is_word(const char *text, float confidence) {
    int letters = 0;
    for (; *text; text++) {
        letters += isalpha((unsigned char)*text) || (unsigned char)*text >= 0xc0;
        if (isdigit((unsigned char)*text)) {
            return true;
        }
    }
    return letters > 1 || confidence >= MIN_CONFIDENCE;
}

static uint32_t collect_words(TessBaseAPI *engine, int factor, HdOcrWireWord *words) {
    TessResultIterator *results = TessBaseAPIGetIterator(engine);
    if (!results) {
        return 0;
    }
    uint32_t count = 0;
    do {
        char *text = TessResultIteratorGetUTF8Text(results, RIL_WORD);
        int x0 = 0, y0 = 0, x1 = 0, y1 = 0;
        if (text && is_word(text, TessResultIteratorConfidence(results, RIL_WORD)) &&
            TessPageIteratorBoundingBox(TessResultIteratorGetPageIterator(results), RIL_WORD, &x0,
                                        &y0, &x1, &y1)) {
            words[count] = (HdOcrWireWord){x0 / factor - MARGIN, (x1 - 1) / factor + 1 - MARGIN};
            snprintf(words[count].text, sizeof words[count].text, "%s", text);
            count++;
        }
        TessDeleteText(text);
    } while (count < HD_OCR_LINE_MAX_WORDS && TessResultIteratorNext(results, RIL_WORD));
    TessResultIteratorDelete(results);
    return count;
}

static uint32_t recognize(TessBaseAPI *engine, PIX *line, HdOcrWireWord *words) {
    int height = pixGetHeight(line);
    int factor = L_MIN((GOOD_HEIGHT + height - 1) / height, MAX_ENLARGEMENT);
    PIX *framed = pixAddBorder(line, MARGIN, 255);
    PIX *enlarged = pixScaleGrayLI(framed, (float)factor, (float)factor);
    TessBaseAPISetPageSegMode(engine, PSM_SINGLE_LINE);
    TessBaseAPISetImage2(engine, enlarged);
    uint32_t count = TessBaseAPIRecognize(engine, NULL) ? 0 : collect_words(engine, factor, words);
    TessBaseAPIClear(engine);
    pixDestroy(&enlarged);
    pixDestroy(&framed);
    return count;
}

int main(int argc, char **argv) {
    const struct rlimit memory = {(rlim_t)MAX_MEMORY_MIB << 20, (rlim_t)MAX_MEMORY_MIB << 20};
    FILE *questions = fdopen(HD_OCR_SERVICE_FD, "r");
    FILE *answers = fdopen(HD_OCR_SERVICE_FD, "w");
    if (argc != 2 || !questions || !answers || setrlimit(RLIMIT_DATA, &memory) < 0) {
        fputs("hotdesk-ocr is started by `hotdesk serve`\n", stderr);
        return EXIT_FAILURE;
    }
    TessBaseAPI *engine = TessBaseAPICreate();
    bool is_loaded = load(engine, argv[1]);
    greet(engine, argv[1], is_loaded, answers);
    HdOcrWireWord *words = calloc(HD_OCR_LINE_MAX_WORDS, sizeof *words);
    for (PIX *line; is_loaded && words && (line = receive_line(questions)); pixDestroy(&line)) {
        uint32_t count = recognize(engine, line, words);
        fwrite(&count, sizeof count, 1, answers);
        fwrite(words, sizeof *words, count, answers);
        fflush(answers);
    }
    free(words);
    TessBaseAPIDelete(engine);
    return EXIT_SUCCESS;
}
