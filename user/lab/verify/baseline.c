// SPDX-License-Identifier: GPL-2.0-only
/* A saved run, so that only what differs from it fails, and how an observation is saved in it. */
#include <stddef.h>
#include <sys/stat.h>

#include "lab/verify/case.h"
#include "util/file.h"
#include "util/units.h"

/* A figure of 64 bits, under its name in JSON. Each list ends with an empty entry. */
struct member {
	const char *key;
	size_t offset;
};

#define MEMBER(type, name)                         \
	{                                          \
#name, offsetof(struct type, name) \
	}

static const struct member of_whole[] = {
	MEMBER(observation, min_unmapped_ratio), MEMBER(observation, min_slab_ratio),
	MEMBER(observation, wanted_bytes),	 MEMBER(observation, home_bytes),
	MEMBER(observation, away_bytes),	 MEMBER(observation, failed_bytes),
	MEMBER(observation, elapsed_ns),	 MEMBER(observation, fill_bytes),
	MEMBER(observation, evicted_bytes),	 MEMBER(observation, failed_passes),
	MEMBER(observation, good_passes),	 MEMBER(observation, file_written_bytes),
	MEMBER(observation, swapped_bytes),	 MEMBER(observation, kswapd_bytes),
	MEMBER(observation, huge_pages),	 {},
};

static const struct member of_trace[] = {
	MEMBER(traced, home_bytes),	MEMBER(traced, away_bytes),  MEMBER(traced, passes),
	MEMBER(traced, freed_bytes),	MEMBER(traced, stalled_ns),  MEMBER(traced, all_stalls),
	MEMBER(traced, all_stalled_ns), MEMBER(traced, lost_events), {},
};

static const struct member of_node[] = {
	MEMBER(node_seen, node),	   MEMBER(node_seen, placed_bytes),
	MEMBER(node_seen, fill_bytes),	   MEMBER(node_seen, evicted_bytes),
	MEMBER(node_seen, headroom_bytes), {},
};

static json_t *put_members(json_t *object, const struct member *member, const void *record)
{
	for (; member->key; member++)
		json_put_figure(object, member->key,
				*(const int64_t *)((const char *)record + member->offset));
	return object;
}

static void get_members(const json_t *object, const struct member *member, void *record)
{
	for (; member->key; member++)
		*(int64_t *)((char *)record + member->offset) =
			json_integer_value(json_object_get(object, member->key));
}

json_t *observation_json(const struct observation *seen)
{
	json_t *nodes = json_array(), *object = json_pack("{s:s, s:b}", "outcome", outcome_of(seen),
							  "cut_short", seen->cut_short);

	put_members(object, of_whole, seen);
	for (size_t i = 0; i < seen->nr_nodes; i++)
		json_array_append_new(nodes, put_members(json_object(), of_node, &seen->nodes[i]));
	json_object_set_new(object, "nodes", nodes);
	json_object_set_new(object, "trace",
			    seen->traced.valid ?
				    put_members(json_object(), of_trace, &seen->traced) :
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
	get_members(object, of_whole, earlier);
	get_members(trace, of_trace, &earlier->traced);
	json_array_foreach(json_object_get(object, "nodes"), i, node)
		get_members(node, of_node, APPEND(earlier->nodes, earlier->nr_nodes));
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
	while (saved.verdict < NR_VERDICTS && strcmp(verdict_names[saved.verdict], verdict) != 0)
		saved.verdict++;
	if (saved.verdict == NR_VERDICTS)
		return -EINVAL;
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
	for (size_t i = 0; i < baseline->count; i++)
		if (!strcmp(baseline->cases[i].name, name) &&
		    (!lru || !strcmp(baseline->cases[i].lru, lru)))
			return &baseline->cases[i];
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
	for (const struct condition *each = all.items; each < all.items + all.count; each++) {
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

	for (size_t i = 0; i < count; i++) {
		changes[change_of(&results[i])]++;
		unsaved[results[i].verdict] += !results[i].saved;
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
