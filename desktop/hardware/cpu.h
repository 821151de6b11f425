/* Choosing a guest's processor for this host, and checking that the host can run a saved one. */
#pragma once

#include "common/task.h"
#include "desktop/hardware/hardware.h"

/* Completes the processor of hardware that is about to boot. Fails for a named model that QEMU does
 * not know, or that KVM cannot provide on this host. */
HD_WAITS bool hd_cpu_fit(HdHardware *hardware, GError **error);

/* Fails with HD_ERROR_INCOMPATIBLE unless this host can continue a guest that has seen this
 * processor. States of device list 1 recorded too little to tell, and pass. */
HD_WAITS bool hd_cpu_check(const HdHardware *hardware, GError **error);

/* All that tells, on another host, whether this one can run some hardware under `accel`. */
HD_WAITS json_t *hd_cpu_describe(HdAccel accel, GError **error);

/* The rules alone. */

/* What QEMU says of a host under one accelerator. */
typedef struct {
    json_t *models;   /* the reply to query-cpu-definitions */
    json_t *features; /* the properties of the model "max", among them "vendor" */
} HdHostCpu;

bool hd_cpu_fit_to(const HdHostCpu *host, HdAccel accel, HdCpu *cpu, GError **error);
bool hd_cpu_check_on(const HdHostCpu *host, const HdCpu *cpu, GError **error);

/* {vendor, models, offers}, in the words of HdCpu's `features`: for each model the features that
 * must be off, and those that may be on. */
json_t *hd_cpu_describe_host(const HdHostCpu *host);
