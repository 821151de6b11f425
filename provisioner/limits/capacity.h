/* What the host has, and how much of it is taken. */
#pragma once

#include "provisioner/provisioner.h"

/* The schema `Capacity` of the API. */
json_t *hd_capacity_describe(HdProvisioner *provisioner);
