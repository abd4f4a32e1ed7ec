// SPDX-License-Identifier: GPL-2.0-only
/* What a trace can measure, and its figures as far as it measured them. */
#include "model/interval.h"

#include "util/clock.h"

#define FEATURE_INFO(id, name, gives, needs, costly) { name, gives, FEATURE_##needs, costly },
const struct feature_info feature_infos[NR_FEATURES] = { FEATURES(FEATURE_INFO) };

enum feature feature_named(const char *name)
{
	enum feature feature = 0;

	while (feature < NR_FEATURES && strcmp(name, feature_infos[feature].name) != 0)
		feature++;
	return feature;
}

bool header_is_unavailable(const struct header *header, const char *feature)
{
	array_for_each(each, header->unavailable, header->nr_unavailable)
		if (!strcmp(each->feature, feature))
			return true;
	return false;
}

void header_add_unavailable(struct header *header, const char *feature, const char *reason)
{
	if (header_is_unavailable(header, feature))
		return;
	*APPEND(header->unavailable, header->nr_unavailable) =
		(struct unavailable){ xstrdup(feature), xstrdup(reason) };
	if (feature_named(feature) < NR_FEATURES)
		header->lacks[feature_named(feature)] = true;
}

void header_free(struct header *header)
{
	array_for_each(each, header->unavailable, header->nr_unavailable)
		fields_free(unavailable_fields, each);
	free(header->unavailable);
	free(header->title);
	host_free(&header->host);
	*header = (struct header){};
}

char *header_clock_note(const struct header *header)
{
	int64_t step_ns = header->clock_step_ns;

	if (!step_ns)
		return NULL;
	return xasprintf("The clock went %s by %s, to %s. All times here are by the new clock, "
			 "also those before that.",
			 step_ns > 0 ? "forward" : "back", LAPSE(llabs(step_ns)),
			 CLOCK(header->started_unix_ns + header->clock_set_ns));
}

static bool has_member(const struct header *header, int series, int member)
{
	if (series == SERIES_STALLS && member < NR_STALLS && header->lacks[stall_features[member]])
		return false;
	return !(header->absent[series] >> member & 1);
}

/* Some members of a list need a feature that the rest of it does not. */
static bool lacks_part(const struct header *header, struct key pattern)
{
	const bool *lacks = header->lacks;

	if (pattern.series == SERIES_FAILURES && pattern.kind == ANY)
		return lacks[FEATURE_FAILURES] && lacks[FEATURE_HUGETLB];
	if (pattern.series == SERIES_FAILURES)
		return lacks[pattern.kind < FAILED_HUGETLB_FAULT ? FEATURE_FAILURES :
								   FEATURE_HUGETLB];
	if (pattern.series != SERIES_RECLAIMED && pattern.series != SERIES_ALL_RECLAIMED)
		return false;
	if (pattern.flag == ACTION_DEMOTED)
		return lacks[FEATURE_SCANS] || lacks[FEATURE_MIGRATION_CALLS];
	return pattern.flag == ACTION_SLAB && lacks[FEATURE_SLAB];
}

bool is_measured(const struct header *header, struct key pattern)
{
	const struct series_format *format = &series_formats[pattern.series];
	int wanted = MEMBER(int, &pattern, format->dimensions);

	if (header->lacks[format->feature] || header->absent[pattern.series] == WHOLE_SERIES)
		return false;
	if ((format->is_counted && !header->no_bpf) || lacks_part(header, pattern))
		return false;
	/* A kind of stall that was not hooked is missing from every series that is split by it. */
	if (format->dimensions->names == reclaimer_names && !format->is_counted && wanted != ANY &&
	    wanted < NR_STALLS)
		return has_member(header, SERIES_STALLS, wanted);
	if (format->shape == SHAPE_LIST)
		return true;
	for (int member = 0; format->dimensions->names[member]; member++)
		if ((wanted == ANY || wanted == member) &&
		    has_member(header, pattern.series, member))
			return true;
	return false;
}

struct figures as_measured(const struct header *header, struct key key, struct figures figures)
{
	bool by_kswapd = key.series == SERIES_KSWAPD ||
			 (key.series == SERIES_PRESSURE && key.kind == RECLAIMER_KSWAPD);

	if (!is_measured(header, key))
		return (struct figures){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	/* No tracepoint says what kswapd freed, so that is known only from its evictions. */
	if (by_kswapd && header->lacks[FEATURE_EVICTIONS])
		figures.bytes = UNKNOWN;
	if (key.series == SERIES_MACHINE_PRESSURE &&
	    !is_measured(header, PATTERN(SERIES_MACHINE_PSI)))
		figures.ns = UNKNOWN;
	return figures;
}

int64_t measured_evictions(const struct header *header, const struct scope *scope)
{
	int64_t dropped = MEASURED(header, scope, SERIES_RECLAIMED, .flag = ACTION_DROPPED).bytes;

	if (dropped < 0)
		return UNKNOWN;
	return dropped + SUM(scope, SERIES_RECLAIMED, .flag = ACTION_SWAPPED).bytes;
}

int64_t measured_reclaim(const struct header *header, const struct scope *scope)
{
	int64_t evicted = measured_evictions(header, scope);

	if (evicted < 0)
		return UNKNOWN;
	return evicted + SUM(scope, SERIES_RECLAIMED, .flag = ACTION_SLAB).bytes +
	       SUM(scope, SERIES_RECLAIMED, .flag = ACTION_DEMOTED).bytes;
}

int64_t measured_waits_ns(const struct header *header, const struct scope *scope)
{
	int64_t swap_ns = SUM(scope, SERIES_DELAYS, .kind = DELAY_SWAP_IN).ns;
	int64_t thrashing_ns = SUM(scope, SERIES_DELAYS, .kind = DELAY_THRASHING).ns;

	if (!is_measured(header, PATTERN(SERIES_DELAYS)))
		return MEASURED(header, scope, SERIES_STALLS).ns;
	/* The kernel can count one wait for swap as thrashing too. */
	return SUM(scope, SERIES_DELAYS).ns - MIN(swap_ns, thrashing_ns);
}

int64_t measured_file_bytes(const struct header *header, const struct row *file, int node,
			    enum file_event event)
{
	static const enum feature features[] = { FEATURE_PAGE_CACHE, FEATURE_EVICTIONS,
						 FEATURE_REFAULTS };

	if (header->lacks[features[event]])
		return UNKNOWN;
	return SUM(&file->scope, SERIES_FILES, .flag = event, .node = node).bytes;
}
