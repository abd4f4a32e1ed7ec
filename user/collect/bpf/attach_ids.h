/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libbpf finds the function that a program attaches to by searching all of the
 * kernel's BTF, once for each. The probe has found them already: hand those over.
 */
#pragma once

#include <bpf/libbpf.h>

#include "util/base.h"

/* Call before opening the programs. It forgets the ids that were set. */
int attach_ids_begin(void);
void attach_id_set(struct bpf_program *program, uint32_t btf_id);
