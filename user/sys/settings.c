// SPDX-License-Identifier: GPL-2.0-only
#include "sys/settings.h"

#include "util/file.h"

#define VM_SETTING(name)                   \
	{                                  \
		name, "/proc/sys/vm/" name \
	}

const struct setting_source setting_sources[NR_SETTINGS] = {
	[SETTING_ZONE_RECLAIM_MODE] = { "zone_reclaim_mode", "/proc/sys/vm/zone_reclaim_mode" },
	[SETTING_MIN_UNMAPPED_RATIO] = { "min_unmapped_ratio", "/proc/sys/vm/min_unmapped_ratio" },
	[SETTING_MIN_SLAB_RATIO] = { "min_slab_ratio", "/proc/sys/vm/min_slab_ratio" },
	[SETTING_NUMA_BALANCING] = { "numa_balancing", "/proc/sys/kernel/numa_balancing" },
	[SETTING_THP_ENABLED] = { "thp_enabled", "/sys/kernel/mm/transparent_hugepage/enabled" },
	[SETTING_THP_DEFRAG] = { "thp_defrag", "/sys/kernel/mm/transparent_hugepage/defrag" },
	[SETTING_LRU_GEN] = { "lru_gen", "/sys/kernel/mm/lru_gen/enabled" },
	[SETTING_DEMOTION] = { "demotion_enabled", "/sys/kernel/mm/numa/demotion_enabled" },
	[SETTING_SWAPPINESS] = { "swappiness", "/proc/sys/vm/swappiness" },
	[SETTING_WATERMARK_BOOST] = { "watermark_boost_factor",
				      "/proc/sys/vm/watermark_boost_factor" },
	[SETTING_WATERMARK_SCALE] = VM_SETTING("watermark_scale_factor"),
	[SETTING_MIN_FREE] = VM_SETTING("min_free_kbytes"),
	[SETTING_PER_CPU_FRACTION] = VM_SETTING("percpu_pagelist_high_fraction"),
	[SETTING_COMPACTION_PROACTIVENESS] = VM_SETTING("compaction_proactiveness"),
	[SETTING_COMPACT_UNEVICTABLE] = VM_SETTING("compact_unevictable_allowed"),
	[SETTING_EXTFRAG_THRESHOLD] = VM_SETTING("extfrag_threshold"),
	[SETTING_DEFRAG_MODE] = VM_SETTING("defrag_mode"),
};

void settings_read(struct settings *settings, const char *root)
{
	*settings = (struct settings){};
	for (int i = 0; i < NR_SETTINGS; i++) {
		char *text AUTO_FREE = file_read("%s%s", root, setting_sources[i].path);
		/* Some files list every choice, with the current one in brackets. */
		const char *bracket = text ? strchr(text, '[') : NULL;
		const char *value = bracket ? bracket + 1 : text;

		if (value)
			snprintf(settings->values[i], SETTING_SIZE, "%.*s",
				 (int)strcspn(value, "]\n"), value);
	}
}

int64_t setting_number(const struct settings *settings, enum setting which)
{
	const char *text = settings->values[which];
	char *end;
	int64_t value = strtoll(text, &end, 0);

	return end == text || *end || value < 0 ? UNKNOWN : value;
}

bool settings_lru_gen_on(const struct settings *settings)
{
	int64_t bits = setting_number(settings, SETTING_LRU_GEN);

	return bits > 0 && bits & 1;
}

bool settings_lru_gen_blocks_reclaim(const struct settings *settings)
{
	int64_t mode = setting_number(settings, SETTING_ZONE_RECLAIM_MODE);

	return settings_lru_gen_on(settings) && mode > 0 && ~mode & (RECLAIM_WRITE | RECLAIM_UNMAP);
}

int lru_gen_has_mode_rule(bool (*has_function)(const void *kernel, const char *name),
			  const void *kernel)
{
	if (!has_function(kernel, "lru_gen_init_lruvec"))
		return UNKNOWN;
	/* The rule has no symbol, but it came in the same patch series as this function (6.3). */
	return has_function(kernel, "lru_gen_init_pgdat");
}

static bool has_symbol(const void *kallsyms, const char *name)
{
	char *line_end AUTO_FREE = xasprintf(" %s\n", name);

	return kallsyms && strstr(kallsyms, line_end);
}

int lru_gen_mode_rule_by_symbols(const char *root)
{
	char *kallsyms AUTO_FREE = file_read("%s/proc/kallsyms", root);

	return lru_gen_has_mode_rule(has_symbol, kallsyms);
}
