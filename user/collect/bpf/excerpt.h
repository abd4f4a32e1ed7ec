/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For each type that CO-RE relocates, libbpf searches all of the kernel's types. Giving
 * it only those that the programs name saves about 160 million instructions at the start.
 */
#pragma once

#include "collect/bpf/btf.h"

/* Write to @fd, as raw BTF, the kernel's types that have a name of one of @ours. */
int excerpt_types(const struct kernel_types *types, const struct btf *ours, int fd);
