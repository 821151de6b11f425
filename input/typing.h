/* Text and chords, on the keyboard. Private to this folder. The caller tidies up afterwards. */
#pragma once

#include "input/chord.h"
#include "input/peripherals.h"

/* Fails on the first character that can't be typed, and gives its offset. */
bool hd_typing_check(const HdLayout *layout, const char *text, bool has_guest_program,
                     GError **error);

/* Types text that passed the check, and counts the characters sent in `*typed`. */
HD_WAITS bool hd_typing_type(HdPeripherals *devices, const HdSink *sink, const char *text,
                             size_t *typed, GError **error);

/* Presses and releases each of an array of HdChord in turn, `repeat` times over. */
HD_WAITS bool hd_typing_tap(HdPeripherals *devices, const HdSink *sink, const GArray *chords,
                            int repeat, GError **error);

/* Presses them all, and leaves them down. */
HD_WAITS bool hd_typing_press(HdPeripherals *devices, const HdSink *sink, const GArray *chords,
                              GError **error);
