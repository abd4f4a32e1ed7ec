// SPDX-License-Identifier: GPL-2.0-only
#include "model/compare.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/measured.h"
#include "model/series.h"
#include "util/units.h"

#define TOTAL(which, ...) MEASURED(profile, &profile->totals, which, __VA_ARGS__)

/* Both runs are described by the same calls in the same order: the second fills in the first's. */
struct describer {
	struct comparison *comparison;
	const struct profile *profile;
	int run;
	size_t at;
	const char *section;
};

enum { AMOUNT = 1, DETAIL = 2 }; /* an amount grows with time, so it can be a rate */

static void add_fact(struct describer *describer, const char *name, char *value)
{
	struct comparison *comparison = describer->comparison;

	if (!describer->run)
		APPEND(comparison->differences, comparison->nr_differences)->name = name;
	comparison->differences[describer->at++].values[describer->run] = value;
}

static char *number_text(int64_t value)
{
	return value < 0 ? xstrdup("unknown") : xasprintf("%lld", (long long)value);
}

static char *setting_text(const struct profile *profile, enum setting setting)
{
	const char *first = profile->host.settings.values[setting];
	char *text = xstrdup(*first ? first : "absent");

	for (size_t i = 0; i < profile->nr_changes; i++) {
		char *before = text;

		if (profile->changes[i].setting != setting)
			continue;
		text = xasprintf("%s, then %s", before, profile->changes[i].to);
		free(before);
	}
	return text;
}

static void describe_setup(struct describer *describer)
{
	const struct profile *profile = describer->profile;
	const struct host *host = &profile->host;
	int64_t memory = host->nr_nodes ? 0 : UNKNOWN, cpus = memory;

	host_for_each_node(node, host) {
		memory = memory < 0 || node->total_bytes < 0 ? UNKNOWN : memory + node->total_bytes;
		cpus += idset_count(&node->cpus);
	}
	for (int i = 0; i < NR_SETTINGS; i++)
		add_fact(describer, setting_sources[i].name, setting_text(profile, i));
	add_fact(describer, "kernel", xstrdup(host->kernel ?: "unknown"));
	add_fact(describer, "nodes", number_text((int64_t)host->nr_nodes));
	add_fact(describer, "cpus", number_text(cpus));
	add_fact(describer, "memory", xstrdup(BYTES(memory)));
	add_fact(describer, "page_size", xstrdup(BYTES(host->page_bytes)));
	add_fact(describer, "target",
		 xstrdup(profile->is_command ? "command" : target_kind_names[profile->target]));
	add_fact(describer, "stalls_only", xstrdup(profile->stalls_only ? "yes" : "no"));
}

static void keep_what_differs(struct comparison *comparison)
{
	size_t kept = 0;

	for (size_t i = 0; i < comparison->nr_differences; i++) {
		struct difference difference = comparison->differences[i];

		if (strcmp(difference.values[0], difference.values[1]) != 0) {
			comparison->differences[kept++] = difference;
			continue;
		}
		free(difference.values[0]);
		free(difference.values[1]);
	}
	comparison->nr_differences = kept;
}

/* With a @member, the figure is that one's part of the figure @id. */
static void add_part(struct describer *describer, const char *id, const char *label,
		     const char *member, enum compared_unit unit, int flags, double value)
{
	struct comparison *comparison = describer->comparison;
	bool per_second = flags & AMOUNT && comparison->basis == BASIS_RATES;
	double seconds = (double)describer->profile->duration_ns / NS_PER_S;

	if (!describer->run)
		*APPEND(comparison->figures, comparison->nr_figures) = (struct compared_figure){
			.section = describer->section,
			.id = member ? xasprintf("%s.%s", id, member) : xstrdup(id),
			.label = member ? xasprintf("  %s", member) : xstrdup(label),
			.unit = unit,
			.per_second = per_second,
			.is_detail = flags & DETAIL,
		};
	if (per_second && value >= 0)
		value = seconds > 0 ? value / seconds : UNKNOWN;
	comparison->figures[describer->at++].values[describer->run] = value;
}

#define ADD(id, label, unit, flags, value) \
	add_part(describer, id, label, NULL, COMPARED_##unit, flags, (double)(value))
#define ADD_PART(id, member, unit, value) \
	add_part(describer, id, NULL, member, COMPARED_##unit, AMOUNT | DETAIL, (double)(value))

static double local_share_of_machine(const struct profile *profile)
{
	double local = 0, all = 0;

	for (size_t i = 0; i < profile->nr_nodes; i++) {
		if (profile->nodes[i].local < 0 || profile->nodes[i].other < 0)
			return UNKNOWN;
		local += (double)profile->nodes[i].local;
		all += (double)profile->nodes[i].local + (double)profile->nodes[i].other;
	}
	return all > 0 ? local / all : UNKNOWN;
}

static void describe_locality(struct describer *describer)
{
	const struct profile *profile = describer->profile;
	int64_t all = TOTAL(SERIES_OUTCOMES).bytes;
	int64_t remote = all < 0 ? UNKNOWN : MIN(scope_remote_bytes(&profile->totals), all);

	describer->section = "locality";
	ADD("allocated_bytes", "allocated", BYTES, AMOUNT, all);
	ADD("local_share", "local", SHARE, 0,
	    all > 0 ? (double)(all - remote) / (double)all : UNKNOWN);
	ADD("remote_bytes", "remote", BYTES, AMOUNT, remote);
	for (int i = 0; remote_reason_names[i]; i++)
		ADD_PART("remote_bytes", remote_reason_names[i], BYTES,
			 TOTAL(SERIES_REMOTE_REASONS, .cause = i).bytes);
	ADD("machine_local_share", "local, by the machine's counters", SHARE, 0,
	    local_share_of_machine(profile));
}

static void describe_stalls(struct describer *describer)
{
	const struct profile *profile = describer->profile;
	struct figures all = TOTAL(SERIES_STALLS);

	describer->section = "stalls";
	ADD("stall_ns", "time stalled", NS, AMOUNT, all.ns);
	for (int i = 0; i < NR_STALLS; i++)
		ADD_PART("stall_ns", reclaimer_names[i], NS, TOTAL(SERIES_STALLS, .kind = i).ns);
	ADD("stalls", "stalls", COUNT, AMOUNT | DETAIL, all.count);
	ADD("longest_stall_ns", "longest", NS, DETAIL, all.max_ns);
}

static int64_t count_oom_kills(const struct profile *profile)
{
	int64_t count = (int64_t)profile->nr_oom_kills;

	for (size_t i = 0; i < profile->nr_lost; i++)
		if (!strcmp(profile->lost[i].what, "oom_kills"))
			count += MAX(profile->lost[i].count, 0);
	return profile_lacks(profile, "oom") ? UNKNOWN : count;
}

static void describe_evictions(struct describer *describer)
{
	const struct profile *profile = describer->profile;
	struct figures kswapd = MEASURED(profile, &profile->machine, SERIES_KSWAPD);

	describer->section = "evictions";
	ADD("evicted_bytes", "evicted", BYTES, AMOUNT,
	    measured_evictions(profile, &profile->totals));
	ADD_PART("evicted_bytes", "dropped", BYTES,
		 TOTAL(SERIES_RECLAIMED, .flag = ACTION_DROPPED).bytes);
	ADD_PART("evicted_bytes", "swapped", BYTES,
		 TOTAL(SERIES_RECLAIMED, .flag = ACTION_SWAPPED).bytes);
	ADD("written_bytes", "written back by reclaim", BYTES, AMOUNT | DETAIL,
	    TOTAL(SERIES_RECLAIMED, .flag = ACTION_WRITTEN).bytes);
	ADD("stall_freed_bytes", "freed during stalls", BYTES, AMOUNT | DETAIL,
	    TOTAL(SERIES_STALLS).bytes);
	ADD("kswapd_freed_bytes", "freed by kswapd", BYTES, AMOUNT | DETAIL, kswapd.bytes);
	ADD("kswapd_wakeups", "kswapd wake-ups", COUNT, AMOUNT | DETAIL, kswapd.count);
	ADD("oom_kills", "OOM kills", COUNT, DETAIL, count_oom_kills(profile));
}

static void describe_migrations(struct describer *describer)
{
	const struct profile *profile = describer->profile;

	describer->section = "migrations";
	ADD("migrated_bytes", "migrated", BYTES, AMOUNT, TOTAL(SERIES_MIGRATIONS).bytes);
	for (int i = 0; migration_reason_names[i]; i++)
		ADD_PART("migrated_bytes", migration_reason_names[i], BYTES,
			 TOTAL(SERIES_MIGRATIONS, .kind = i).bytes);
	ADD("migration_ns", "time migrating", NS, AMOUNT | DETAIL,
	    TOTAL(SERIES_MIGRATION_CALLS).ns);
	ADD("hint_faults", "hint faults", COUNT, AMOUNT | DETAIL, TOTAL(SERIES_HINT_FAULTS).count);
	ADD("task_moves", "task moves between nodes", COUNT, AMOUNT | DETAIL,
	    TOTAL(SERIES_TASK_MOVES).count);
}

static void add_findings(struct comparison *comparison, int run)
{
	const struct findings *findings = &comparison->runs[run]->profile.findings;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		size_t at = 0;

		while (at < comparison->nr_findings &&
		       strcmp(comparison->findings[at].id, finding->id) != 0)
			at++;
		if (at == comparison->nr_findings)
			APPEND(comparison->findings, comparison->nr_findings)->id = finding->id;
		if (!comparison->findings[at].made[run])
			comparison->findings[at].made[run] = finding;
	}
}

static enum basis basis_of(const struct recording *a, const struct recording *b)
{
	int64_t first = a->profile.duration_ns, second = b->profile.duration_ns;

	if (a->profile.is_command && b->profile.is_command && a->profile.exit_status >= 0 &&
	    b->profile.exit_status >= 0)
		return BASIS_COMMANDS;
	return llabs(first - second) <= MIN(first, second) / 100 ? BASIS_TOTALS : BASIS_RATES;
}

void compare(struct comparison *comparison, const struct recording *a, const struct recording *b)
{
	*comparison = (struct comparison){ .runs = { a, b }, .basis = basis_of(a, b) };
	for (int run = 0; run < 2; run++) {
		const struct profile *profile = &comparison->runs[run]->profile;
		struct describer *describer = &(struct describer){ comparison, profile, run };

		describe_setup(describer);
		if (comparison->basis == BASIS_COMMANDS)
			add_fact(describer, "exit_status", number_text(profile->exit_status));
		describer->at = 0;
		describe_locality(describer);
		describe_stalls(describer);
		describe_evictions(describer);
		describe_migrations(describer);
		add_findings(comparison, run);
	}
	keep_what_differs(comparison);
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->nr_differences; i++) {
		free(comparison->differences[i].values[0]);
		free(comparison->differences[i].values[1]);
	}
	for (size_t i = 0; i < comparison->nr_figures; i++) {
		free(comparison->figures[i].id);
		free(comparison->figures[i].label);
	}
	free(comparison->differences);
	free(comparison->figures);
	free(comparison->findings);
	*comparison = (struct comparison){};
}
