// SPDX-License-Identifier: GPL-2.0-only
#include "judge/account.h"

#include <math.h>

enum severity gauge_severity(int gauge)
{
	if (gauge >= FIRST_FLOW_GAUGE)
		return flows[gauge - FIRST_FLOW_GAUGE]->severity;
	return gauge == GAUGE_TURNOVER ? SEVERITY_INFO : SEVERITY_WARNING;
}

static int64_t gauge_period_ns(int gauge)
{
	if (gauge >= FIRST_FLOW_GAUGE)
		return flows[gauge - FIRST_FLOW_GAUGE]->period_ns;
	return gauge == GAUGE_WAITED ? WAIT_PERIOD_NS : BYTES_PERIOD_NS;
}

/* A share of a program's own time does not grow with the number of programs that have it. */
static bool is_share_of_time(int gauge)
{
	return gauge == GAUGE_WAITED ||
	       (gauge >= FIRST_FLOW_GAUGE && flows[gauge - FIRST_FLOW_GAUGE]->is_share_of_time);
}

void meters_add(struct meters *sum, const struct meters *more)
{
	for (int gauge = 0; gauge < NR_GAUGES; gauge++) {
		struct meter *meter = &sum->of[gauge];
		double now = more->of[gauge].now;

		meter->size += more->of[gauge].size;
		meter->slack_ns += more->of[gauge].slack_ns;
		meter->now = now > 0 && is_share_of_time(gauge) ? fmax(meter->now, now) :
								  meter->now + now;
	}
}

static struct meter advanced(const struct meters *meters, int gauge, int64_t duration_ns)
{
	const struct meter *meter = &meters->of[gauge];
	double slack_ns;

	if (meter->size + meter->now <= 0)
		return (struct meter){};
	slack_ns =
		meter->slack_ns + meter->now * (double)gauge_period_ns(gauge) - (double)duration_ns;
	return slack_ns < 0 ? (struct meter){} :
			      (struct meter){ meter->size + meter->now, slack_ns };
}

double meters_reach(const struct meters *meters, enum severity severity, int64_t duration_ns)
{
	double most = 0;

	for (int gauge = 0; gauge < NR_GAUGES; gauge++) {
		double size = advanced(meters, gauge, duration_ns).size;

		if (size > most && gauge_severity(gauge) == severity)
			most = size;
	}
	return most;
}

bool meters_cover(const struct meters *meters, enum severity severity, int64_t span_ns)
{
	for (int gauge = 0; gauge < NR_GAUGES; gauge++)
		if (meters->of[gauge].now > 0 && gauge_severity(gauge) == severity &&
		    meters->of[gauge].now * (double)gauge_period_ns(gauge) >= (double)span_ns)
			return true;
	return false;
}

void meters_advance(struct meters *meters, int64_t duration_ns)
{
	for (int gauge = 0; gauge < NR_GAUGES; gauge++)
		meters->of[gauge] = advanced(meters, gauge, duration_ns);
}

void meters_restart(struct meters *meters)
{
	for (int gauge = 0; gauge < NR_GAUGES; gauge++)
		if (gauge_severity(gauge) == SEVERITY_WARNING)
			meters->of[gauge] = (struct meter){ .now = meters->of[gauge].now };
}

/* Beyond these, the lightest lose their names. Their harm stays in the account. */
#define MAX_PARTS 64
#define MAX_PROGRAMS 64
#define MAX_INSTANCES 1024

double part_weight(const struct part *part, enum severity severity)
{
	double weight = 0;

	for (int gauge = 0; gauge < NR_GAUGES; gauge++)
		if (part->sizes[gauge] > 0 && gauge_severity(gauge) == severity)
			weight += part->sizes[gauge];
	return weight;
}

double account_weight(const struct account *account, enum severity severity)
{
	double weight = 0;

	array_for_each(part, account->parts, account->nr_parts)
		weight += part_weight(part, severity);
	return weight;
}

struct harm account_harm(const struct account *account)
{
	struct harm harm = {};

	array_for_each(part, account->parts, account->nr_parts)
		harm_add(&harm, &part->harm);
	return harm;
}

const struct program *heaviest_program(const struct programs *programs, int cause,
				       enum severity severity)
{
	const struct program *most = NULL;

	array_for_each(program, programs->items, programs->count)
		if ((cause == ANY || (int)program->cause == cause) &&
		    program->weight[severity] > (most ? most->weight[severity] : 0))
			most = program;
	return most;
}

static void add_weights(weights sum, const weights more)
{
	for (int severity = 0; severity < NR_SEVERITIES; severity++)
		sum[severity] += more[severity];
}

static bool is_lighter(const weights one, const weights other)
{
	return (COMPARE(one[SEVERITY_WARNING], other[SEVERITY_WARNING]) ?:
			COMPARE(one[SEVERITY_INFO], other[SEVERITY_INFO])) < 0;
}

static int by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct instance *)a)->pid, ((const struct instance *)b)->pid);
}

static struct instance *lightest_instance(const struct program *program)
{
	struct instance *lightest = program->instances;

	array_for_each(instance, program->instances, program->nr_instances)
		if (is_lighter(instance->weight, lightest->weight))
			lightest = instance;
	return lightest;
}

/* The instances are kept in order of PID. */
static void add_instance(struct program *program, const struct instance *more)
{
	struct instance *at = program->instances ?
				      bsearch(more, program->instances, program->nr_instances,
					      sizeof(*more), by_pid) :
				      NULL;

	if (at) {
		at->count = MAX(at->count, more->count);
		add_weights(at->weight, more->weight);
		return;
	}
	at = program->nr_instances < MAX_INSTANCES ?
		     APPEND(program->instances, program->nr_instances) :
		     lightest_instance(program);
	for (; at > program->instances && at[-1].pid > more->pid; at--)
		*at = at[-1];
	for (; at + 1 < program->instances + program->nr_instances && at[1].pid < more->pid; at++)
		*at = at[1];
	*at = *more;
}

static void program_add(struct program *program, const struct program *more)
{
	add_weights(program->weight, more->weight);
	program->done_to_others += more->done_to_others;
	harm_add(&program->harm, &more->harm);
	for (int kind = 0; kind < NR_STALLS; kind++)
		figures_add(&program->waits[kind], more->waits[kind]);
	if (program->file && more->file && !strcmp(program->file, more->file)) {
		program->file_bytes = figure_sum(program->file_bytes, more->file_bytes);
	} else if (more->file && more->file_bytes > program->file_bytes) {
		free(program->file);
		program->file = xstrdup(more->file);
		program->file_bytes = more->file_bytes;
	}
	array_for_each(instance, more->instances, more->nr_instances)
		add_instance(program, instance);
}

static void program_free(struct program *program)
{
	free(program->name);
	free(program->file);
	free(program->instances);
}

static struct program *find_program(const struct programs *programs, const char *name,
				    enum cause cause)
{
	array_for_each(program, programs->items, programs->count)
		if (program->cause == cause && !program->name == !name &&
		    (!name || !strcmp(program->name, name)))
			return program;
	return NULL;
}

static struct program *get_program(struct programs *programs, const char *name, enum cause cause)
{
	struct program *program = find_program(programs, name, cause);

	if (!program) {
		program = APPEND(programs->items, programs->count);
		*program = (struct program){ name ? xstrdup(name) : NULL, cause };
	}
	return program;
}

static void fold_lightest(struct programs *programs)
{
	struct program *lightest = NULL, folded;

	array_for_each(program, programs->items, programs->count)
		if (strcmp(program->name ?: "", OTHER_ROW_NAME) != 0 &&
		    (!lightest || is_lighter(program->weight, lightest->weight)))
			lightest = program;
	if (!lightest)
		return;
	folded = *lightest;
	*lightest = programs->items[--programs->count];
	folded.nr_instances = 0;
	program_add(get_program(programs, OTHER_ROW_NAME, folded.cause), &folded);
	program_free(&folded);
}

static void programs_add(struct programs *programs, const struct program *more)
{
	program_add(get_program(programs, more->name, more->cause), more);
	if (programs->count > MAX_PROGRAMS)
		fold_lightest(programs);
}

static void add_task(struct programs *programs, struct program program, struct task_ref task)
{
	struct instance instance = { task.pid, task.members };

	add_weights(instance.weight, program.weight);
	program.name = (char *)task.name;
	program.instances = &instance;
	program.nr_instances = 1;
	programs_add(programs, &program);
}

struct part *account_part(const struct account *account, const struct part *like)
{
	array_for_each(part, account->parts, account->nr_parts)
		if (part->cause == like->cause && !strcmp(part->key, like->key) &&
		    is_by_cpuset(part->confinement) == is_by_cpuset(like->confinement))
			return part;
	return NULL;
}

void part_add(struct part *part, const struct part *more)
{
	if (more->confinement &&
	    (!part->confinement ||
	     part_weight(more, SEVERITY_WARNING) > part_weight(part, SEVERITY_WARNING)))
		part->confinement = more->confinement;
	part->manager = part->manager ?: more->manager;
	harm_add(&part->harm, &more->harm);
	for (int gauge = 0; gauge < NR_GAUGES; gauge++)
		part->sizes[gauge] += more->sizes[gauge];
	for (int room = 0; room < NR_ROOM_KINDS; room++)
		part->by_room[room] += more->by_room[room];
	part->of_swap += more->of_swap;
	part->of_futile_passes += more->of_futile_passes;
	part->done_to_others += more->done_to_others;
	if (more->crossed_ns && (!part->crossed_ns || more->crossed_ns < part->crossed_ns))
		part->crossed_ns = more->crossed_ns;
}

static void add_part(struct account *account, const struct part *more)
{
	struct part like = { more->cause, account->nr_parts < MAX_PARTS ? more->key : "",
			     more->confinement };
	struct part *part = account_part(account, more) ?: account_part(account, &like);

	if (!part) {
		part = APPEND(account->parts, account->nr_parts);
		*part = like;
		part->key = xstrdup(like.key);
	}
	part_add(part, more);
}

static void add_scene(struct account *account, const struct scene *more)
{
	array_for_each(scene, account->scenes, account->nr_scenes) {
		struct shortage *shortage = &scene->shortage;

		if (scene->cause != more->cause || shortage->room != more->shortage.room ||
		    shortage->node != more->shortage.node)
			continue;
		if (more->shortage.other_node == shortage->other_node && more->shortage.other_bytes)
			shortage->other_bytes =
				MIN(shortage->other_bytes ?: INT64_MAX, more->shortage.other_bytes);
		shortage->unwritten_bytes =
			MAX(shortage->unwritten_bytes, more->shortage.unwritten_bytes);
		add_weights(scene->weight, more->weight);
		scene->evicted_bytes = figure_sum(scene->evicted_bytes, more->evicted_bytes);
		return;
	}
	*APPEND(account->scenes, account->nr_scenes) = *more;
}

static void lend(struct rows *lent, const struct row *row)
{
	size_t count = lent->count;
	struct row *place = rows_get(lent, row->id);

	if (lent->count == count)
		return;
	free(place->name);
	*place = *row;
}

static void add_posting(struct account *account, const struct posting *posting)
{
	struct part part = { posting->cause, (char *)posting->key, posting->confinement,
			     posting->harm };
	struct program program = { .cause = posting->cause, .harm = posting->harm };
	struct scene scene = { posting->cause, posting->shortage,
			       .evicted_bytes = posting->harm.evicted_bytes };
	double weight;

	memcpy(part.sizes, posting->sizes, sizeof(posting->sizes));
	for (int severity = 0; severity < NR_SEVERITIES; severity++)
		program.weight[severity] = scene.weight[severity] = part_weight(&part, severity);
	weight = program.weight[SEVERITY_WARNING];
	part.by_room[posting->shortage.room] = weight;
	part.done_to_others = program.done_to_others = is_by_neighbour(posting) ? weight : 0;
	part.of_swap = part.sizes[GAUGE_SWAPPED] +
		       (posting->waited_for == STALL_SWAP_IN ? part.sizes[GAUGE_WAITED] : 0);
	part.of_futile_passes = posting->was_futile ? part.sizes[GAUGE_WAITED] : 0;
	add_part(account, &part);
	if (posting->row)
		lend(&account->lent, posting->row);
	if (!memcmp(&posting->harm, &(struct harm){}, sizeof(struct harm)))
		return;
	add_scene(account, &scene);
	if (posting->culprit.name)
		add_task(&account->culprits, program, posting->culprit);
	/* An eviction has no victim until somebody misses the page. */
	if (posting->harm.evicted_bytes)
		return;
	program.cause = CAUSE_OTHER;
	program.waits[posting->waited_for] = posting->waits;
	program.file = (char *)posting->path;
	program.file_bytes = posting->harm.read_again_bytes;
	add_task(&account->victims, program, posting->victim);
}

/* Size the flows of the account's one part, and share their weight among its rows. */
static void add_flows(struct account *account, struct part *part, const struct window *now)
{
	struct scope sum CLEANUP(scope_free) = {};
	struct subject subject = { now };
	double evidence = 0;
	weights weight = {};

	rows_for_each(row, &account->lent)
		evidence += flow_evidence(part->cause, &row->scope);
	if (evidence <= 0)
		return;
	subject.scope = &account->lent.items->scope;
	for (size_t i = 0; account->lent.count > 1 && i < account->lent.count; i++) {
		scope_merge(&sum, &account->lent.items[i].scope);
		subject.scope = &sum;
	}
	for (int i = 0; i < NR_FLOW_RULES; i++) {
		if (flows[i]->cause != part->cause)
			continue;
		part->sizes[FIRST_FLOW_GAUGE + i] = fmax(flows[i]->size(&subject), 0);
		weight[flows[i]->severity] += part->sizes[FIRST_FLOW_GAUGE + i];
	}
	rows_for_each(row, &account->lent) {
		double share = flow_evidence(part->cause, &row->scope) / evidence;
		struct program program = { .weight = { weight[0] * share, weight[1] * share } };

		add_task(&account->victims, program,
			 (struct task_ref){ row->name, row->pid, row->members });
	}
}

struct account account_of(const struct window *whole, const struct interval *interval,
			  const struct posting *postings, size_t count)
{
	int64_t start_ns = MAX(interval->time_ns - interval->duration_ns, 0);
	struct account account = { SEVERITY_WARNING, .start_ns = start_ns,
				   .end_ns = { start_ns, start_ns },
				   .window = { whole->header, .settings = whole->settings } };

	for (size_t i = 0; i < count; i++)
		add_posting(&account, &postings[i]);
	array_for_each(part, account.parts, account.nr_parts) {
		if (part->cause == CAUSE_BINDING || part->cause == CAUSE_LIMIT)
			part->manager = manager_of_process(whole, postings->culprit.pid ?:
									  postings->victim.pid);
		add_flows(&account, part,
			  &(struct window){ whole->header, *interval, whole->settings });
		for (int gauge = 0; gauge < NR_GAUGES; gauge++)
			account.meters.of[gauge].now = part->sizes[gauge];
	}
	return account;
}

static void merge_windows(struct window *into, struct window *from)
{
	struct interval more = {};

	/* The older one has the nodes, and has seen as much of a process that both have. */
	if (from->sum.duration_ns > into->sum.duration_ns)
		SWAP(*into, *from);
	more.time_ns = MAX(into->sum.time_ns, from->sum.time_ns);
	rows_for_each(row, &from->sum.tables[TABLE_PROCESSES]) {
		if (rows_find(&into->sum.tables[TABLE_PROCESSES], row->id))
			continue;
		lend(&more.tables[TABLE_PROCESSES], row);
		scope_merge(&more.totals, &row->scope);
	}
	window_add(into, &more);
	free(more.tables[TABLE_PROCESSES].items);
	scope_free(&more.totals);
}

void account_merge(struct account *into, struct account *from)
{
	into->start_ns = MIN(into->start_ns, from->start_ns);
	for (int severity = 0; severity < NR_SEVERITIES; severity++) {
		into->has_crossed[severity] |= from->has_crossed[severity];
		if (from->window.sum.time_ns || from->has_crossed[severity])
			into->end_ns[severity] =
				MAX(into->end_ns[severity], from->end_ns[severity]);
	}
	meters_add(&into->meters, &from->meters);
	into->began_with_neighbour |= from->began_with_neighbour;
	array_for_each(part, from->parts, from->nr_parts)
		add_part(into, part);
	array_for_each(program, from->victims.items, from->victims.count)
		programs_add(&into->victims, program);
	array_for_each(program, from->culprits.items, from->culprits.count)
		programs_add(&into->culprits, program);
	array_for_each(scene, from->scenes, from->nr_scenes)
		add_scene(into, scene);
	rows_for_each(row, &from->lent)
		lend(&into->lent, row);
	merge_windows(&into->window, &from->window);
	account_free(from);
}

void account_free(struct account *account)
{
	array_for_each(part, account->parts, account->nr_parts)
		free(part->key);
	array_for_each(program, account->victims.items, account->victims.count)
		program_free(program);
	array_for_each(program, account->culprits.items, account->culprits.count)
		program_free(program);
	free(account->parts);
	free(account->victims.items);
	free(account->culprits.items);
	free(account->scenes);
	free(account->lent.items);
	interval_free(&account->window.sum);
	*account = (struct account){ .is_gone = true };
}
