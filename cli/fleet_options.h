/* The options of every command that reaches a fleet. */
#pragma once

#include "cli/command.h"
#include "fleet/fleet.h"

/* In place of an exit code: the process runs its command line again. A start is the one way by
 * which a worker learns what it still owns. */
#define HD_EXIT_START_ANEW G_MININT

/* For HD_OPTIONS. */
// clang-format off
#define HD_FLEET_OPTIONS                                                                           \
    {"database", "URL", "The fleet's PostgreSQL; or $HOTDESK_DATABASE"},                           \
    {"store", "URL", "The fleet's S3 bucket, as https://HOST/BUCKET; or $HOTDESK_STORE"},          \
    {"fleet-key", "FILE", "The fleet's key; or $HOTDESK_FLEET_KEY"}
// clang-format on

/* Fills in all but the key, and connects to nothing yet. The store's key comes from
 * AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION. */
bool hd_call_fleet(HdCall *call, HdFleet *fleet, GError **error);
