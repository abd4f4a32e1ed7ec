// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sieve ranks an interval's rows by what they have done lately and by what they do now. It
 * keeps the best, and sums the rest.
 */
#include <math.h>

#include "model/interval.h"

#define HALF_LIFE_NS (120 * NS_PER_S)
/* Among equals the same rows stay chosen, so that their figures are whole. */
#define BONUS_OF_THE_CHOSEN 1.5F
#define STANDS_OUT 2 /* times the mean of the interval's rows */
#define MAX_STANDINGS 8192

/* There is a ranking for each series, and one for all of them together. */
#define OVERALL NR_SERIES
#define NR_RANKINGS (NR_SERIES + 1)

struct standing {
	uint64_t id; /* of the row; comes first, for by_u64() */
	int64_t seen_ns;
	float recent[NR_RANKINGS]; /* weights, which fade from then on */
	bool was_chosen;
};

struct places {
	size_t lasting; /* for those that have weighed most over the last minutes */
	size_t sudden; /* for those that stand out in this interval, if any do */
};

struct candidate {
	struct standing *standing;
	float now[NR_RANKINGS], score[NR_RANKINGS];
	size_t place; /* its best in any ranking */
};

struct ranked {
	double score;
	size_t index;
};

static int by_score(const void *a, const void *b)
{
	const struct ranked *first = a, *second = b;

	return COMPARE(second->score, first->score) ?: COMPARE(first->index, second->index);
}

static struct standing *find(const struct standings *standings, size_t count, uint64_t id)
{
	return sorted_find(&id, standings->items, count, sizeof(struct standing), by_u64);
}

static float fading(const struct standing *standing, int64_t time_ns)
{
	return exp2f((float)(standing->seen_ns - time_ns) / (float)HALF_LIFE_NS);
}

/* Those of the present interval all stay, or a light row could never gain weight. */
static void forget_lightest(struct standings *standings, int64_t time_ns)
{
	struct ranked *order AUTO_FREE = xcalloc(standings->count, sizeof(*order));
	size_t kept = 0;

	for (size_t i = 0; i < standings->count; i++) {
		const struct standing *standing = &standings->items[i];

		order[i] =
			(struct ranked){ standing->recent[OVERALL] * fading(standing, time_ns), i };
	}
	sort(order, standings->count, sizeof(*order), by_score);
	for (size_t i = MAX_STANDINGS / 2; i < standings->count; i++)
		if (standings->items[order[i].index].seen_ns < time_ns)
			standings->items[order[i].index].seen_ns = UNKNOWN;
	for (size_t i = 0; i < standings->count; i++)
		if (standings->items[i].seen_ns != UNKNOWN)
			standings->items[kept++] = standings->items[i];
	standings->count = kept;
}

static void add_newcomers(struct standings *standings, const struct rows *rows)
{
	size_t known = standings->count;
	bool is_in_order = true;

	rows_for_each(row, rows) {
		if (find(standings, known, row->id))
			continue;
		is_in_order &=
			!standings->count || standings->items[standings->count - 1].id < row->id;
		APPEND(standings->items, standings->count)->id = row->id;
	}
	if (!is_in_order)
		sort(standings->items, standings->count, sizeof(struct standing), by_u64);
}

static void weigh(struct candidate *candidate, const struct scope *scope, int64_t time_ns)
{
	struct standing *standing = candidate->standing;
	float left = fading(standing, time_ns);

	for (size_t i = 0; i < scope->count; i++)
		candidate->now[scope->tallies[i].key.series] +=
			(float)scope_weight(&(struct scope){ &scope->tallies[i], 1 });
	candidate->now[OVERALL] = (float)scope_weight(scope);
	for (int i = 0; i < NR_RANKINGS; i++) {
		standing->recent[i] = standing->recent[i] * left + candidate->now[i];
		candidate->score[i] =
			standing->recent[i] * (standing->was_chosen ? BONUS_OF_THE_CHOSEN : 1);
	}
	standing->seen_ns = time_ns;
}

/* The first of every ranking is chosen before any second one. A score of 0 is never chosen. */
static void choose_best(struct candidate *candidates, size_t count, size_t places, bool *chosen)
{
	struct ranked *order AUTO_FREE = xcalloc(count, sizeof(*order));
	size_t listed;

	for (size_t i = 0; i < count; i++)
		candidates[i].place = count;
	for (int ranking = 0; ranking < NR_RANKINGS; ranking++) {
		listed = 0;
		for (size_t i = 0; i < count; i++)
			if (!chosen[i] && candidates[i].score[ranking] > 0)
				order[listed++] =
					(struct ranked){ candidates[i].score[ranking], i };
		sort(order, listed, sizeof(*order), by_score);
		for (size_t place = 0; place < listed; place++)
			candidates[order[place].index].place =
				MIN(candidates[order[place].index].place, place);
	}
	listed = 0;
	for (size_t i = 0; i < count; i++)
		if (candidates[i].place < count)
			order[listed++] = (struct ranked){ -(double)candidates[i].place, i };
	sort(order, listed, sizeof(*order), by_score);
	for (size_t i = 0; i < MIN(listed, places); i++)
		chosen[order[i].index] = true;
}

static void score_the_present(struct candidate *candidates, size_t count)
{
	float means[NR_RANKINGS] = {};

	array_for_each(each, candidates, count)
		for (int i = 0; i < NR_RANKINGS; i++)
			means[i] += each->now[i] / (float)count;
	array_for_each(each, candidates, count)
		for (int i = 0; i < NR_RANKINGS; i++)
			each->score[i] = each->now[i] > STANDS_OUT * means[i] ? each->now[i] : 0;
}

/*
 * Take note of the @rows of an interval that ends at @time_ns, and set @chosen for some. Each
 * series has its own ranking, so that a small victim is not crowded out by large allocators.
 */
static void standings_choose(struct standings *standings, const struct rows *rows, int64_t time_ns,
			     struct places places, bool *chosen)
{
	struct candidate *candidates AUTO_FREE = xcalloc(rows->count, sizeof(*candidates));

	add_newcomers(standings, rows);
	for (size_t i = 0; i < rows->count; i++) {
		candidates[i].standing = find(standings, standings->count, rows->items[i].id);
		weigh(&candidates[i], &rows->items[i].scope, time_ns);
	}
	choose_best(candidates, rows->count, places.lasting, chosen);
	for (size_t i = 0; i < rows->count; i++)
		candidates[i].standing->was_chosen = chosen[i];
	score_the_present(candidates, rows->count);
	choose_best(candidates, rows->count, places.sudden, chosen);
	if (standings->count > MAX_STANDINGS)
		forget_lightest(standings, time_ns);
}

/*
 * A table's rows pass through stages. The first keeps single rows. Each later one sums what is
 * left by less and less of its identity, and keeps the largest sums. So a thousand small workers
 * of one program, or a culprit with a thousand small victims, are still named.
 */

#define GROUP_PLACES ((struct places){ 3, 1 })

#define FNV_PRIME 0x100000001b3ULL

/* What the rows of a group have in common. */
enum { NAME = 1, PID = 2, CAUSE_NAME = 4, CAUSE_PID = 8, PATH = 16 };
#define VICTIM (NAME | PID)
#define CAUSE (CAUSE_NAME | CAUSE_PID)

/* Each list ends with 0, the stage that takes all that is left. */
static const int groupings[NR_TABLES][SIEVE_STAGES - 1] = {
	[TABLE_PROCESSES] = { NAME },
	[TABLE_THREADS] = { NAME },
	[TABLE_WAKERS] = { NAME },
	[TABLE_DISPLACED] = { VICTIM | CAUSE, NAME | CAUSE, VICTIM | CAUSE_NAME, NAME | CAUSE_NAME,
			      CAUSE, CAUSE_NAME, NAME },
};

/* A table that has no more rows than this passes as it is. A report names one waker of a node. */
static size_t rows_allowed(enum table_id table)
{
	return table == TABLE_WAKERS	? SIEVE_ROWS / 4 :
	       table == TABLE_DISPLACED ? SIEVE_ROWS / 2 :
					  SIEVE_ROWS;
}

/* One table on its way through. Rows move from @left to @kept. */
struct sifting {
	struct rows left, kept;
	int64_t time_ns;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
	return (hash ^ !text) * FNV_PRIME;
}

/* The row's group, without figures. Its texts are borrowed. Swap is never summed with files. */
static struct row group_of(const struct row *row, int common)
{
	struct row group = {
		.name = common & NAME ? row->name : (char *)OTHER_ROW_NAME,
		.pid = common & PID ? row->pid : 0,
		.cause_name = common & CAUSE_NAME ? row->cause_name : NULL,
		.cause_pid = common & CAUSE_PID ? row->cause_pid : 0,
		.path = row->path && !(common & PATH) ? (char *)OTHER_ROW_NAME : row->path,
	};
	bool says_nothing = !group.pid && !group.cause_pid && !group.cause_name && !group.path &&
			    !strcmp(group.name ?: OTHER_ROW_NAME, OTHER_ROW_NAME);
	uint64_t hash = ((uint64_t)group.pid << 32 | (uint32_t)group.cause_pid) * FNV_PRIME;

	hash = hash_text(hash_text(hash_text(~hash, group.name), group.cause_name), group.path);
	group.id = says_nothing ? ROW_OTHER : GROUP_ROW(hash);
	return group;
}

static char *copy_of(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void add_to_group(struct rows *groups, const struct row *row, int common)
{
	struct row wanted = group_of(row, common);
	struct row *group = rows_get(groups, wanted.id);

	if (!group->name && !group->path && !group->cause_name) {
		group->name = copy_of(wanted.name);
		group->path = copy_of(wanted.path);
		group->cause_name = copy_of(wanted.cause_name);
		group->pid = wanted.pid;
		group->cause_pid = wanted.cause_pid;
	}
	group->members++;
	scope_merge(&group->scope, &row->scope);
}

static bool is_named(const struct rows *processes, int pid)
{
	rows_for_each(row, processes)
		if (row->is_named && row->pid == pid)
			return true;
	return false;
}

/* A level that was left out would pass for unchanged. Only a few processes have one at a time. */
static bool must_stay(const struct row *row, const struct rows *victims)
{
	return row->is_named || row->id == ROW_OTHER || row->id == ROW_INTERRUPTS ||
	       scope_next(&row->scope, PATTERN(SERIES_RESIDENT), NULL) ||
	       (victims && is_named(victims, row->pid));
}

static void keep_rows(struct sifting *sifting, struct standings *standings, size_t allowed,
		      const struct rows *victims)
{
	struct rows *left = &sifting->left;
	bool *chosen AUTO_FREE = xcalloc(left->count, sizeof(*chosen));
	size_t count = left->count;

	for (size_t i = 0; i < count; i++)
		chosen[i] = count <= allowed || must_stay(&left->items[i], victims);
	standings_choose(standings, left, sifting->time_ns,
			 (struct places){ allowed - allowed / 5, allowed / 5 }, chosen);
	left->count = 0;
	for (size_t i = 0; i < count; i++)
		if (chosen[i])
			*APPEND(sifting->kept.items, sifting->kept.count) = left->items[i];
		else
			left->items[left->count++] = left->items[i];
}

static void keep_groups(struct sifting *sifting, struct standings *standings, int common)
{
	struct rows *left = &sifting->left, groups = {};
	size_t count = left->count, *group_at AUTO_FREE = xcalloc(count, sizeof(*group_at));
	bool *chosen AUTO_FREE = xcalloc(count, sizeof(*chosen));
	const char **paths AUTO_FREE = xcalloc(count, sizeof(*paths));
	int *shared AUTO_FREE = xcalloc(count, sizeof(*shared));

	for (size_t i = 0; i < count; i++)
		add_to_group(&groups, &left->items[i], common);
	for (size_t i = 0; i < count; i++) {
		const char *path = left->items[i].path ?: "";
		size_t at = rows_find(&groups, group_of(&left->items[i], common).id) - groups.items;

		group_at[i] = at;
		chosen[at] = !common;
		/* A sum keeps the name of a file that all of its rows have. */
		if (!paths[at])
			shared[at] = common | PATH;
		else if (strcmp(paths[at], path) != 0)
			shared[at] = common;
		paths[at] = path;
	}
	standings_choose(standings, &groups, sifting->time_ns, GROUP_PLACES, chosen);
	left->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct row *row = &left->items[i];

		if (!chosen[group_at[i]]) {
			left->items[left->count++] = *row;
		} else if (groups.items[group_at[i]].members == 1) {
			*rows_get(&sifting->kept, row->id) = *row;
		} else {
			add_to_group(&sifting->kept, row, shared[group_at[i]]);
			sifting->kept.folded++;
			row_free(row);
		}
	}
	rows_free(&groups);
}

static void sift(struct standings *stages, struct interval *interval, enum table_id table)
{
	struct rows *rows = &interval->tables[table];
	struct sifting sifting = { *rows, { .folded = rows->folded }, interval->time_ns };

	keep_rows(&sifting, stages, rows_allowed(table),
		  table == TABLE_DISPLACED ? &interval->tables[TABLE_PROCESSES] : NULL);
	for (int stage = 0; sifting.left.count; stage++)
		keep_groups(&sifting, &stages[stage + 1], groupings[table][stage]);
	free(sifting.left.items);
	*rows = sifting.kept;
}

/* An interval is recorded as a window, so the live report must get no more than fits into one. */
static void fit_into_window(struct interval *interval)
{
	struct interval figures = *interval;
	struct window window = {};

	figures.nr_oom_kills = figures.nr_changes = 0;
	window_add(&window, &figures);
	SWAP(interval->totals, window.sum.totals);
	SWAP(interval->machine, window.sum.machine);
	SWAP(interval->lost, window.sum.lost);
	SWAP(interval->nr_lost, window.sum.nr_lost);
	for (int table = 0; table < NR_TABLES; table++)
		SWAP(interval->tables[table], window.sum.tables[table]);
	interval_free(&window.sum);
}

void sieve_interval(struct sieve *sieve, struct interval *interval)
{
	for (int table = 0; table < NR_TABLES; table++)
		/* A sample of a service is a level, which has no sum. */
		if (table != TABLE_SERVICES && interval->tables[table].count)
			sift(sieve->stages[table], interval, table);
	fit_into_window(interval);
}

void sieve_free(struct sieve *sieve)
{
	for (int table = 0; table < NR_TABLES; table++)
		for (int stage = 0; stage < SIEVE_STAGES; stage++)
			free(sieve->stages[table][stage].items);
	*sieve = (struct sieve){};
}
