/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a process's memory already is, estimated from a bounded number of its addresses. */
#pragma once

#include "model/rows.h"
#include "sys/host.h"

/*
 * Replace the row's SERIES_RESIDENT and its allowed CPUs. Returns -EPERM if we
 * may not look, and 0 otherwise, also for a process too small or gone.
 */
int residency_sample(struct row *process, const struct host *host);
