/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings that the experiments change, and the values to put back. */
#pragma once

#include "sys/settings.h"

/* Writing a dirty ratio zeroes its twin in bytes, so the twin is put back after it. */
enum knob {
	KNOB_MODE,
	KNOB_UNMAPPED_RATIO,
	KNOB_SLAB_RATIO,
	KNOB_LRU_GEN,
	KNOB_BALANCING,
	KNOB_DEMOTION,
	KNOB_SWAPPINESS,
	KNOB_WATERMARK_BOOST,
	KNOB_PER_CPU_FRACTION,
	KNOB_DIRTY_RATIO,
	KNOB_DIRTY_BYTES,
	KNOB_BACKGROUND_RATIO,
	KNOB_BACKGROUND_BYTES,
	KNOB_WRITEBACK_PERIOD,
	NR_KNOBS,
};

struct knobs {
	char *originals[NR_KNOBS]; /* NULL where the kernel has no such setting */
};

const char *knob_path(enum knob knob);

void knobs_save(struct knobs *knobs);

/* These complain and return a negative errno on failure. */

/* Turn off what would disturb an experiment. */
int knobs_quieten(const struct knobs *knobs);
int knob_set(enum knob knob, int value);
/* Puts back as many as it can. */
int knobs_restore(const struct knobs *knobs);

void knobs_free(struct knobs *knobs);
