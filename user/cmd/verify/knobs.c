// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/bench.h"

#include "util/file.h"
#include "util/units.h"

#define VM "/proc/sys/vm/"

static const struct {
	const char *path; /* or NULL for that of @setting */
	enum setting setting;
	const char *quiet; /* the value during a run, if it is the same for all cases */
} table[NR_KNOBS] = {
	[KNOB_MODE] = { .setting = SETTING_ZONE_RECLAIM_MODE, .quiet = "0" },
	[KNOB_UNMAPPED_RATIO] = { .setting = SETTING_MIN_UNMAPPED_RATIO },
	[KNOB_SLAB_RATIO] = { .setting = SETTING_MIN_SLAB_RATIO },
	[KNOB_LRU_GEN] = { .setting = SETTING_LRU_GEN },
	/* Balancing and demotion would move pages away from where they landed. */
	[KNOB_BALANCING] = { .setting = SETTING_NUMA_BALANCING, .quiet = "0" },
	[KNOB_DEMOTION] = { .setting = SETTING_DEMOTION, .quiet = "0" },
	[KNOB_SWAPPINESS] = { .setting = SETTING_SWAPPINESS, .quiet = "60" },
	/* A boost would wake kswapd. */
	[KNOB_WATERMARK_BOOST] = { VM "watermark_boost_factor", .quiet = "0" },
	/* Keep the per-CPU lists short: their pages are free, but no watermark counts them. */
	[KNOB_PER_CPU_FRACTION] = { VM "percpu_pagelist_high_fraction", .quiet = "1000000000" },
	/* Hold writeback off, so that a dirty fill stays dirty. */
	[KNOB_DIRTY_RATIO] = { VM "dirty_ratio", .quiet = "90" },
	[KNOB_DIRTY_BYTES] = { VM "dirty_bytes" },
	[KNOB_BACKGROUND_RATIO] = { VM "dirty_background_ratio", .quiet = "80" },
	[KNOB_BACKGROUND_BYTES] = { VM "dirty_background_bytes" },
	[KNOB_WRITEBACK_PERIOD] = { VM "dirty_writeback_centisecs", .quiet = "0" },
};

const char *knob_path(enum knob knob)
{
	return table[knob].path ?: setting_sources[table[knob].setting].path;
}

void knobs_save(struct knobs *knobs)
{
	for (enum knob knob = 0; knob < NR_KNOBS; knob++)
		knobs->originals[knob] = file_read("%s", knob_path(knob));
}

static int write_knob(enum knob knob, const char *text)
{
	int err = file_write(text, "%s", knob_path(knob));

	return err ? fail(err, "cannot write %s to %s: %s", text, knob_path(knob), strerror(-err)) :
		     0;
}

int knobs_quieten(const struct knobs *knobs)
{
	int err = 0;

	for (enum knob knob = 0; !err && knob < NR_KNOBS; knob++)
		if (table[knob].quiet && knobs->originals[knob])
			err = write_knob(knob, table[knob].quiet);
	return err;
}

int knob_set(enum knob knob, int value)
{
	return write_knob(knob, FIGURE(value));
}

int knobs_restore(const struct knobs *knobs)
{
	int err = 0;

	for (enum knob knob = 0; knob < NR_KNOBS; knob++) {
		const char *original = knobs->originals[knob];
		char *now AUTO_FREE = file_read("%s", knob_path(knob));

		if (original && (!now || strcmp(now, original) != 0))
			err = write_knob(knob, original) ?: err;
	}
	return err;
}

void knobs_free(struct knobs *knobs)
{
	for (enum knob knob = 0; knob < NR_KNOBS; knob++)
		free(knobs->originals[knob]);
	*knobs = (struct knobs){};
}
