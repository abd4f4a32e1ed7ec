/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's constants that CO-RE cannot relocate: macros, and arguments of functions. */
#pragma once

#include "collect/bpf/btf.h"
#include "collect/bpf/probe.h"

/* Fill features->config, and take away the features that the kernel's layout rules out. */
void layout_probe(struct features *features, const struct kernel_types *types);
