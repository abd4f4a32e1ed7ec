// SPDX-License-Identifier: GPL-2.0-only
#include "model/profile.h"

#include <stdlib.h>
#include <string.h>

static void add_known(int64_t *sum, int64_t more)
{
	if (*sum < 0 || more < 0 || __builtin_add_overflow(*sum, more, sum))
		*sum = UNKNOWN;
}

static void add_samples(struct node_sample **sums, size_t *count, const struct interval *interval)
{
	for (size_t i = 0; i < interval->nr_nodes; i++) {
		const struct node_sample *more = &interval->nodes[i];
		struct node_sample *sum = NULL;

		for (size_t at = 0; !sum && at < *count; at++)
			if ((*sums)[(i + at) % *count].node == more->node)
				sum = &(*sums)[(i + at) % *count];
		sum = sum ?: APPEND(*sums, *count);
		sum->node = more->node;
		sum->free_bytes = more->free_bytes;
		sum->cache_bytes = more->cache_bytes;
		add_known(&sum->hits, more->hits);
		add_known(&sum->misses, more->misses);
		add_known(&sum->foreign, more->foreign);
		add_known(&sum->local, more->local);
		add_known(&sum->other, more->other);
	}
}

void interval_merge(struct interval *interval, const struct interval *next)
{
	interval->time_ns = next->time_ns;
	add_known(&interval->duration_ns, next->duration_ns);
	scope_merge(&interval->totals, &next->totals);
	scope_merge(&interval->machine, &next->machine);
	add_samples(&interval->nodes, &interval->nr_nodes, next);
}

void interval_free(struct interval *interval)
{
	scope_free(&interval->totals);
	scope_free(&interval->machine);
	free(interval->nodes);
	*interval = (struct interval){};
}

void profile_add_interval(struct profile *profile, const struct interval *interval)
{
	profile->duration_ns = interval->time_ns;
	scope_merge(&profile->totals, &interval->totals);
	scope_merge(&profile->machine, &interval->machine);
	add_samples(&profile->nodes, &profile->nr_nodes, interval);
}

void profile_add_change(struct profile *profile, const struct setting_change *change)
{
	if (profile->nr_changes < MAX_SETTING_CHANGES)
		*APPEND(profile->changes, profile->nr_changes) = *change;
	else
		profile_lose(profile, "setting_changes", 1);
}

void profile_lose(struct profile *profile, const char *what, int64_t count)
{
	for (size_t i = 0; i < profile->nr_lost; i++) {
		if (!strcmp(profile->lost[i].what, what)) {
			add_known(&profile->lost[i].count, count);
			return;
		}
	}
	*APPEND(profile->lost, profile->nr_lost) = (struct loss_count){ xstrdup(what), count };
}

void profile_add_unavailable(struct profile *profile, const char *feature, const char *reason)
{
	if (!profile_lacks(profile, feature))
		*APPEND(profile->unavailable, profile->nr_unavailable) =
			(struct unavailable){ xstrdup(feature), xstrdup(reason) };
}

bool profile_lacks(const struct profile *profile, const char *feature)
{
	for (size_t i = 0; i < profile->nr_unavailable; i++)
		if (!strcmp(profile->unavailable[i].feature, feature))
			return true;
	return false;
}

void profile_finish(struct profile *profile)
{
	rows_for_each(row, &profile->processes)
		scope_for_each(tally, &row->scope, PATTERN(SERIES_RESIDENT))
			scope_add(&profile->totals, tally->key, tally->figures);
	rows_rank(&profile->processes);
	rows_rank(&profile->groups);
	rows_rank(&profile->wakers);
	rows_rank(&profile->files);
}

void profile_free(struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_unavailable; i++) {
		free(profile->unavailable[i].feature);
		free(profile->unavailable[i].reason);
	}
	for (size_t i = 0; i < profile->nr_oom_kills; i++) {
		free(profile->oom_kills[i].comm);
		free(profile->oom_kills[i].victim_comm);
	}
	for (size_t i = 0; i < profile->nr_lost; i++)
		free(profile->lost[i].what);
	host_free(&profile->host);
	scope_free(&profile->totals);
	scope_free(&profile->machine);
	rows_free(&profile->processes);
	rows_free(&profile->groups);
	rows_free(&profile->wakers);
	rows_free(&profile->files);
	findings_free(&profile->findings);
	free(profile->title);
	free(profile->unavailable);
	free(profile->nodes);
	free(profile->oom_kills);
	free(profile->changes);
	free(profile->lost);
	*profile = (struct profile){};
}
