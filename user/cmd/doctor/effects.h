/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings that matter, each with what it does on this machine. */
#pragma once

#include "cmd/doctor/checkup.h"

struct effect {
	const char *name;
	char *value; /* NULL if it is unknown, or the kernel has no such setting */
	char *text;
};

struct effects {
	struct effect *items;
	size_t count;
};

void effects_explain(struct effects *effects, const struct checkup *checkup);
void effects_free(struct effects *effects);
