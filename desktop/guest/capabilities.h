/* What a guest can do, as its two programs say. */
#pragma once

#include "desktop/machine/machine.h"

/* The numbers are stored. */
typedef enum {
    HD_CAN_EXEC = 1 << 0,
    HD_CAN_FILES = 1 << 1,
    HD_CAN_CLIPBOARD = 1 << 2,
    HD_CAN_WINDOWS = 1 << 3,
    HD_CAN_UNICODE = 1 << 4,
    HD_CAN_ELEMENTS = 1 << 5,
    HD_CAN_PORTS = 1 << 6,
    /* Which system it is, where a program has said. These two are never listed. */
    HD_RUNS_LINUX = 1 << 16,
    HD_RUNS_WINDOWS = 1 << 17,
} HdCapability;

/* A set of HdCapability. A program that runs, and has not yet answered, counts for what its stock
 * version can do. */
int hd_capabilities_of(const HdMachine *machine);

/* Those of a guest that was saved before capabilities were. */
int hd_capabilities_presumed(HdProfile profile);

/* Asks each program that has not answered since it started. Waits two seconds at most, and an
 * answer that comes later still counts. */
HD_WAITS void hd_capabilities_ask(HdMachine *machine);

/* Asks an imported guest's agent in the background, as its owner may have blocked any command. */
void hd_capabilities_ask_soon(HdMachine *machine);

/* Their names, as an array. */
json_t *hd_capabilities_to_json(int capabilities);

/* "linux", "windows", or null if it is not known. */
json_t *hd_capabilities_os_to_json(int capabilities, HdProfile profile);

/* Read the untrusted answers to the agent's `guest-info` and the guest program's `hello`. */
int hd_capabilities_from_info(const json_t *info);
int hd_capabilities_from_hello(const json_t *hello);
