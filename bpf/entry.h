/* SPDX-License-Identifier: GPL-2.0-only */
/* Hooks on a function's entry that can attach in two ways. */
#pragma once

#include "kernel.h"

/*
 * For each fentry program, ftrace walks all of the kernel's functions, and twice if the function
 * has an fexit program too. x86's kprobes need no such walk, and the kernel turns them into jumps
 * that run about as fast. So this defines NAME, an fentry program, and NAME_probed, which the
 * loader prefers where it can. The kernel skips a kprobe's program in an interrupt that arrives
 * during other BPF work, so this is only for functions that tasks call.
 */
#define ENTRY_PROG(name)                                                   \
	static __always_inline int name##_body(void *ctx, bool is_probed); \
	SEC("fentry") int name(void *ctx)                                  \
	{                                                                  \
		return name##_body(ctx, false);                            \
	}                                                                  \
	SEC("kprobe") int name##_probed(void *ctx)                         \
	{                                                                  \
		return name##_body(ctx, true);                             \
	}                                                                  \
	static __always_inline int name##_body(void *ctx, bool is_probed)

/* One of the function's first four arguments, as a plain number. */
#define ENTRY_ARGUMENT(n) (is_probed ? x86_argument(ctx, n) : word_at((__u64)ctx + 8 * (n)))

static __always_inline __u64 x86_argument(const struct pt_regs___x86 *registers, int n)
{
	return n == 0 ? registers->di :
	       n == 1 ? registers->si :
	       n == 2 ? registers->dx :
			registers->cx;
}
