// SPDX-License-Identifier: GPL-2.0-only
/* A saved run, so that only what differs from it fails, and how an observation is saved in it. */
#include <sys/stat.h>

#include "lab/verify/case.h"
#include "model/series.h"
#include "util/file.h"
#include "util/units.h"

/* clang-format off */
#define FIGURE_OF(type, name) FIELD(struct type, name, #name, NUMBER_OR_NULL)

static const struct field of_whole[] = {
	FIGURE_OF(observation, min_unmapped_ratio), FIGURE_OF(observation, min_slab_ratio),
	FIGURE_OF(observation, wanted_bytes), FIGURE_OF(observation, home_bytes),
	FIGURE_OF(observation, away_bytes), FIGURE_OF(observation, failed_bytes),
	FIGURE_OF(observation, elapsed_ns), FIGURE_OF(observation, fill_bytes),
	FIGURE_OF(observation, evicted_bytes), FIGURE_OF(observation, failed_passes),
	FIGURE_OF(observation, good_passes), FIGURE_OF(observation, file_written_bytes),
	FIGURE_OF(observation, swapped_bytes), FIGURE_OF(observation, kswapd_bytes),
	FIGURE_OF(observation, huge_pages),
	{},
};

static const struct field of_trace[] = {
	FIGURE_OF(traced, home_bytes), FIGURE_OF(traced, away_bytes),
	FIGURE_OF(traced, passes), FIGURE_OF(traced, freed_bytes),
	FIGURE_OF(traced, stalled_ns), FIGURE_OF(traced, all_stalls),
	FIGURE_OF(traced, all_stalled_ns), FIGURE_OF(traced, lost_events),
	{},
};

static const struct field of_node[] = {
	FIGURE_OF(node_seen, node), FIGURE_OF(node_seen, placed_bytes),
	FIGURE_OF(node_seen, fill_bytes), FIGURE_OF(node_seen, evicted_bytes),
	FIGURE_OF(node_seen, headroom_bytes),
	{},
};
/* clang-format on */

/* What an older baseline lacks counts as 0. */
static void get_figures(const json_t *object, const struct field *fields, void *record)
{
	fields_for_each(field, fields)
		MEMBER(int64_t, record, field) =
			json_integer_value(json_object_get(object, field->name));
}

json_t *observation_json(const struct observation *seen)
{
	json_t *object =
		json_pack("{s:s, s:b}", "outcome", outcome_of(seen), "cut_short", seen->cut_short);

	add_fields(object, of_whole, seen);
	json_object_set_new(object, "nodes", RECORDS_TO_JSON(of_node, seen->nodes, seen->nr_nodes));
	json_object_set_new(object, "trace",
			    seen->traced.valid ?
				    add_fields(json_object(), of_trace, &seen->traced) :
				    json_null());
	json_object_set(object, "vmstat", seen->vmstat);
	return object;
}

void observation_read(struct observation *earlier, const json_t *object,
		      const struct observation *seen)
{
	const json_t *trace = json_object_get(object, "trace"), *node;
	size_t i;

	*earlier = (struct observation){ .unwanted_bytes = seen->unwanted_bytes,
					 .vmstat = json_incref(json_object_get(object, "vmstat")),
					 .traced.valid = json_is_object(trace) };
	memcpy(earlier->roles, seen->roles, sizeof(seen->roles));
	get_figures(object, of_whole, earlier);
	get_figures(trace, of_trace, &earlier->traced);
	json_array_foreach(json_object_get(object, "nodes"), i, node)
		get_figures(node, of_node, APPEND(earlier->nodes, earlier->nr_nodes));
}

#define MOST_BYTES (16 * MIB)

static bool is_judged(enum verdict verdict)
{
	return verdict != VERDICT_SKIP && verdict != VERDICT_ERROR;
}

static int take_case(struct baseline *baseline, json_t *entry)
{
	struct saved_case saved = {};
	const char *verdict;

	if (json_unpack(entry, "{s:s, s:s, s:s}", "name", &saved.name, "lru", &saved.lru, "verdict",
			&verdict))
		return -EINVAL;
	if (name_index(verdict_names, verdict) < 0)
		return -EINVAL;
	saved.verdict = name_index(verdict_names, verdict);
	saved.seen = json_object_get(entry, "seen");
	saved.outcome = json_string_value(json_object_get(saved.seen, "outcome"));
	saved.departure = json_string_value(json_object_get(entry, "known_departure"));
	if (is_judged(saved.verdict))
		*APPEND(baseline->cases, baseline->count) = saved;
	return 0;
}

/* Output of make or of stderr may have been saved with the object, which starts a line. */
static const char *find_object(const char *text)
{
	for (const char *at = text + strspn(text, "\xef\xbb\xbf"); at; at = strpbrk(at, "\r\n")) {
		at += strspn(at, " \t\r\n");
		if (*at == '{')
			return at;
	}
	return NULL;
}

int baseline_read(struct baseline *baseline, const char *path)
{
	char *text AUTO_FREE = NULL;
	const char *object;
	json_error_t error;
	struct stat status;
	json_t *entry;
	size_t i;

	*baseline = (struct baseline){ path };
	if (!stat(path, &status) && (status.st_size > MOST_BYTES || S_ISCHR(status.st_mode)))
		return fail(-EINVAL, "%s is no file of up to %s, so it is no saved run", path,
			    BYTES(MOST_BYTES));
	text = file_read("%s", path);
	if (!text)
		return fail(-EINVAL, "cannot read %s: %m", path);
	object = find_object(text);
	if (!object)
		return fail(-EINVAL, "%s holds no JSON in UTF-8: save the baseline with verify -j",
			    path);
	baseline->json = json_loads(object, JSON_DISABLE_EOF_CHECK, &error);
	if (!baseline->json)
		return fail(-EINVAL, "%s is damaged or cut short: %s", path, error.text);
	json_array_foreach(json_object_get(baseline->json, "cases"), i, entry)
		if (take_case(baseline, entry))
			return fail(-EINVAL, "%s: case %zu lacks a name, an LRU or a known verdict",
				    path, i + 1);
	if (json_is_false(json_object_get(baseline->json, "complete")))
		return fail(-EINVAL, "%s is of a run that was stopped early: save a whole one",
			    path);
	return baseline->count ? 0 : fail(-EINVAL, "%s has no verdict of verify on any case", path);
}

const struct saved_case *baseline_find(const struct baseline *baseline, const char *name,
				       const char *lru)
{
	array_for_each(saved, baseline->cases, baseline->count)
		if (!strcmp(saved->name, name) && (!lru || !strcmp(saved->lru, lru)))
			return saved;
	return NULL;
}

void baseline_free(struct baseline *baseline)
{
	json_decref(baseline->json);
	free(baseline->cases);
	*baseline = (struct baseline){};
}

/*
 * A case that failed before must not hide a new fault, or the old one grown much worse. Both runs
 * are held against today's conditions.
 */
static bool fails_alike(const struct result *result)
{
	struct observation earlier CLEANUP(observation_free) = {};
	const struct observation *seen = &result->seen;
	struct conditions all;

	observation_read(&earlier, result->saved->seen, seen);
	conditions_of(&all, result->c, seen);
	array_for_each(each, all.items, all.count) {
		bool holds = condition_holds(each, seen);

		if (holds != condition_holds(each, &earlier) ||
		    !(holds || result->c->unsteady || condition_is_near(each, seen, &earlier)))
			return false;
	}
	return true;
}

enum change change_of(const struct result *result)
{
	const struct saved_case *saved = result->saved;

	if (!saved)
		return CHANGE_NOT_SAVED;
	if (!is_judged(result->verdict))
		return CHANGE_UNKNOWN;
	if (result->verdict != saved->verdict || result->measured != !!saved->outcome)
		return CHANGE_FOUND;
	if (result->verdict == VERDICT_FAIL && result->measured && !fails_alike(result))
		return CHANGE_FOUND;
	if (result->verdict == VERDICT_XFAIL && saved->departure &&
	    strcmp(saved->departure, departure_of(result)->name) != 0)
		return CHANGE_FOUND;
	if (result->c->unsteady || !saved->outcome)
		return CHANGE_NONE;
	return strcmp(saved->outcome, outcome_of(&result->seen)) != 0 ? CHANGE_FOUND : CHANGE_NONE;
}

int changes_status(const struct result *results, size_t count)
{
	int changes[NR_CHANGES] = {}, unsaved[NR_VERDICTS] = {};

	array_for_each(result, results, count) {
		changes[change_of(result)]++;
		unsaved[result->verdict] += !result->saved;
	}
	if (changes[CHANGE_FOUND])
		return STATUS_CHECK_FAILED;
	if (!changes[CHANGE_NONE] && !changes[CHANGE_UNKNOWN])
		return fail(STATUS_FAILED, "the baseline was made under the other LRU: give --lru");
	if (unsaved[VERDICT_FAIL])
		return STATUS_CHECK_FAILED;
	if (changes[CHANGE_UNKNOWN] || unsaved[VERDICT_ERROR])
		return fail(STATUS_FAILED,
			    "%d of the cases could not be compared with the baseline",
			    changes[CHANGE_UNKNOWN] + unsaved[VERDICT_ERROR]);
	return STATUS_DONE;
}
