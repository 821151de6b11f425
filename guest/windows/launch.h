/* Starting a command as the signed-in user. */
#pragma once

#include "guest/windows/reply.h"

typedef struct {
    HANDLE process;
    HANDLE job; /* holds it and all that it starts */
    DWORD pid;
    HANDLE pipes[3]; /* our ends of its input, output and errors */
} HdLaunched;

/* Adds a word to a command line, quoted so that the C library reads it back unchanged. */
void hd_line_add_word(HdBuffer *line, const char *word);

/* Adds the request's `argv`, or its `command` as cmd.exe is to get it. */
bool hd_line_from_request(HdBuffer *line, const HdRequest *request, HdReply *reply);

/* Takes `cwd`, `env` and `root` from the request. `program` is looked for on the user's PATH. */
bool hd_launch(const char *program, const char *line, const HdRequest *request,
               HdLaunched *launched, HdReply *reply);
