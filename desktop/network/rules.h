/* What a desktop may reach, as the admin wrote it (docs/guides/network.md). policy.h applies it. */
#pragma once

#include "common/json.h"
#include "desktop/network/endpoint.h"

#define HD_RULES_MAX_ALLOW 256
#define HD_RULES_MAX_SERVICES 64

typedef enum {
    HD_RULE_RANGE,
    HD_RULE_NAME,
    HD_RULE_NAMES_BELOW, /* *.NAME, or with an empty name * */
} HdRuleKind;

typedef struct {
    HdRuleKind kind;
    HdRange range;
    char name[HD_HOST_NAME_MAX_BYTES + 1];
    uint16_t first_port;
    uint16_t last_port;
} HdRule;

typedef struct {
    HdEndpoint shown; /* to the guest */
    HdEndpoint target;
} HdNetworkService;

/* Counted, and never changed. */
typedef struct {
    GArray *allow;    /* of HdRule */
    GArray *services; /* of HdNetworkService */
} HdRules;

/* Reads {allow?, services?}. NULL is as {}, which allows nothing. */
HdRules *hd_rules_from_json(const json_t *json, GError **error);

/* {allow, services}, each rule in its one spelling. */
json_t *hd_rules_to_json(const HdRules *rules);

HdRules *hd_rules_ref(HdRules *rules);
void hd_rules_unref(HdRules *rules);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdRules, hd_rules_unref)
