/* SPDX-License-Identifier: GPL-2.0-only */
/* From the kernel's few, fine counters to the series of a scope. */
#pragma once

#include "model/series.h"

/* A counter's key and its value, as they are. */
struct key key_of(uint64_t what);
struct figures figures_of(const struct counter *counter);

/* @tick_ns is the length of a timer tick. */
void expand_counter(struct scope *scope, uint64_t what, const struct counter *counter,
		    int64_t tick_ns);

/* For a key of SERIES_RECLAIMED: the one that it counts under in a scope or for the machine, ... */
struct key key_of_reclaimed(struct key raw, bool is_for_anyone);
/* ... and whether its bytes became free. */
bool frees_memory(struct key raw);

/* That of the culprit of any reclaim. key_of() leaves it out. */
enum confinement confinement_in(uint64_t what);
void add_confinement(struct scope *scope, enum confinement confinement, int node, int64_t bytes);
