/* SPDX-License-Identifier: GPL-2.0-only */
/* Stacks as text, and summed for flame graphs. */
#pragma once

#include "sys/symbols.h"
#include "util/json.h"

/* A line for each frame. Does nothing for NULL. */
void stack_print(const struct stack *stack, FILE *out);

struct folded {
	const char *path;
	FILE *file; /* NULL if none is wanted; the functions then do nothing */
	json_t *weights; /* by line */
};

/* These two complain and return a negative errno on failure. */
int folded_open(struct folded *folded, const char *path);
/* Write the file: "task;outermost;...;innermost;leaf WEIGHT" for each distinct stack. */
int folded_close(struct folded *folded);

void folded_add(struct folded *folded, const char *task, const struct stack *stack,
		const char *leaf, int64_t weight);
