/* SPDX-License-Identifier: GPL-2.0-only */
/* Join what reclaim took away with what came back, into rows of cause and victim. */
#pragma once

#include "collect/bpf/accounts.h"
#include "collect/bpf/names.h"
#include "model/interval.h"

struct displaced {
	struct accounts files, processes;
};

/* Fill the interval's TABLE_DISPLACED from the batch that @names has just learned. */
void displaced_enter(struct displaced *displaced, const struct names *names,
		     struct interval *interval);
void displaced_free(struct displaced *displaced);
