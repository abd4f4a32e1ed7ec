/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning the addresses of a stack into the names of functions. */
#pragma once

#include "bpf/records.h"
#include "util/base.h"

/* From the innermost call on: the kernel's frames, and then the process's. All are escaped. */
struct stack {
	char **frames;
	size_t count, nr_kernel;
};

struct symbols;

/* Reads the kernel's symbols, so call it once the BPF programs are loaded. */
struct symbols *symbols_open(void);
void symbols_close(struct symbols *symbols);

/*
 * An address without a name stays a number, and a stack that could not be read is "[unknown]".
 * A process's names can be found only if it was alive when first asked about under @comm.
 */
struct stack symbols_name(struct symbols *symbols, const struct raw_stack *raw, int pid,
			  const char *comm);
void stack_free(struct stack *stack);
