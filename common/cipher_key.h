/* A 256-bit key, and the forms in which people keep one. Any thread. */
#pragma once

#include "common/error.h"

typedef struct {
    unsigned char bytes[32];
} HdCipherKey;

/* Reads 64 hexadecimal digits, which white space may surround. */
bool hd_cipher_key_parse(const char *text, size_t size, HdCipherKey *key);

/* Reads a file that holds those digits. */
bool hd_cipher_key_read(const char *path, HdCipherKey *key, GError **error);

/* The digits. The caller frees them. */
char *hd_cipher_key_format(const HdCipherKey *key);

void hd_cipher_key_wipe(HdCipherKey *key);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdCipherKey, hd_cipher_key_wipe)
