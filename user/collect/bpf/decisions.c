// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/events.h"

#include <search.h>
#include <why.skel.h>

#include "collect/bpf/gfp.h"

struct decisions {
	struct why_bpf *bpf;
	struct events *events;
	struct gfp_names names;
	void *stacks; /* a tree of struct named_stack, for the sums that are still in the kernel */
	bool has_ended;
};

struct named_stack {
	uint64_t id;
	struct stack stack;
};

struct function {
	const char *name;
	int nr_arguments;
};

static int compare_ids(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(uint64_t));
}

static struct named_stack *stack_of(struct decisions *self, const struct decision_sum *sum)
{
	struct named_stack **found = tfind(&sum->id, &self->stacks, compare_ids), *named;

	if (found)
		return *found;
	named = xcalloc(1, sizeof(*named));
	named->id = sum->id;
	named->stack = events_stack(self->events, &sum->stack, (int)sum->pid,
				    strndupa(sum->comm, COMM_SIZE));
	if (!tsearch(named, &self->stacks, compare_ids))
		exit(fail(STATUS_FAILED, "out of memory"));
	return named;
}

static void free_stack(void *named)
{
	stack_free(&((struct named_stack *)named)->stack);
	free(named);
}

static int take_new_sum(void *context, void *data, size_t size)
{
	struct decisions *self = context;
	const struct decision_sum *sum = data;

	(void)size;
	/* If the ring is behind, the sum may be gone already. */
	if (sum->epoch + 1 >= self->bpf->bss->epoch)
		stack_of(self, sum);
	return --self->events->budget ? 0 : -EAGAIN;
}

/* Begin an epoch, and take the sums from before the one that ends. At the end, take all. */
static void take_sums(struct decisions *self)
{
	const struct trace_request *request = self->events->shared->request;
	const struct bpf_map *sums = self->bpf->maps.sums;
	uint64_t ending = self->bpf->bss->epoch++, id, next;
	int err = bpf_map__get_next_key(sums, NULL, &next, sizeof(next));

	while (!err) {
		struct named_stack *named;
		struct decision_sum sum;

		id = next;
		err = bpf_map__get_next_key(sums, &id, &next, sizeof(next));
		if (bpf_map__lookup_elem(sums, &id, sizeof(id), &sum, sizeof(sum), 0) ||
		    (sum.epoch >= ending && !self->has_ended))
			continue;
		bpf_map__delete_elem(sums, &id, sizeof(id), 0);
		named = stack_of(self, &sum);
		request->on_sum(request->context, &sum, &named->stack);
		tdelete(named, &self->stacks, compare_ids);
		free_stack(named);
	}
}

static int take_decision(void *context, void *data, size_t size)
{
	struct decisions *self = context;
	const struct collection *shared = self->events->shared;
	const struct raw_decision *raw = data;
	struct stack stack CLEANUP(stack_free) = events_stack(
		self->events, &raw->stack, (int)raw->pid, strndupa(raw->comm, COMM_SIZE));
	struct decision decision = { raw, (int64_t)raw->time_ns - shared->start_ns,
				     shared->now.page_bytes, self->names.bits,
				     shared->request->stacks ? &stack : NULL };

	(void)size;
	shared->request->on_decision(shared->request->context, &decision);
	return --self->events->budget ? 0 : -EAGAIN;
}

/* Aim a program at the first of @functions that the kernel has. If it has none, leave it out. */
static bool aim(struct bpf_program *program, const struct kernel_types *types,
		const struct function *functions)
{
	for (; functions->name; functions++)
		if (types_count_arguments(types, functions->name) == functions->nr_arguments)
			return !bpf_program__set_attach_target(program, 0, functions->name);
	bpf_program__set_autoload(program, false);
	return false;
}

#define AIM(program, ...) aim(bpf->progs.program, types, (struct function[]){ __VA_ARGS__, {} })
#define POLICY_TAKERS                     \
	{ "alloc_pages_mpol_noprof", 5 }, \
	{                                 \
		"alloc_pages_mpol", 5     \
	}
#define MAPPING_TAKERS                                      \
	{ "vma_alloc_folio", 5 }, { "alloc_pages_vma", 6 }, \
	{                                                   \
		"alloc_pages_vma", 5                        \
	}

static void check_sight(bool is_seen, const char *what)
{
	if (!is_seen)
		complain("this kernel does not show %s", what);
}

static void aim_programs(struct why_bpf *bpf)
{
	struct kernel_types *types = types_open();
	bool sees_policies = AIM(policy_entered, POLICY_TAKERS);

	AIM(policy_left, POLICY_TAKERS);
	if (sees_policies) {
		bpf_program__set_autoload(bpf->progs.mapping_entered, false);
		bpf_program__set_autoload(bpf->progs.mapping_left, false);
	} else {
		check_sight(AIM(mapping_entered, MAPPING_TAKERS), "the policies of mappings");
		AIM(mapping_left, MAPPING_TAKERS);
	}
	check_sight(AIM(watermark_checked, { "__zone_watermark_ok", 6 }),
		    "its checks of watermarks");
	check_sight(AIM(dirty_limit_checked, { "node_dirty_ok", 1 }), "its checks of dirty limits");
	check_sight(AIM(reclaim_asked, { "node_reclaim", 3 }), "why node reclaim declines");
	check_sight(AIM(compaction_ended, { "try_to_compact_pages", 6 }), "compaction");
	types_close(types);
}

static int load(struct decisions *self, struct numatrace_bpf *tracer,
		const struct features *features)
{
	struct why_bpf *bpf = self->bpf = why_bpf__open();
	const struct collection *shared = self->events->shared;
	int err;

	if (!bpf)
		return -errno;
	aim_programs(bpf);
	bpf->rodata->config = tracer->rodata->config;
	bpf->rodata->filter = shared->request->filter;
	bpf->rodata->gfp_hardwall = 1U << features->gfp.hardwall;
	host_for_each_node(node, &shared->now)
		if (idset_count(&node->cpus))
			bpf->rodata->nodes_with_cpus[node->id / 64] |= 1ULL << node->id % 64;
	if (!shared->request->filter.sums)
		bpf_map__set_max_entries(bpf->maps.sums, 1);
	bpf->bss->gfp_masks = gfp_masks_of(&features->gfp);
	bpf->bss->namespace_level = tracer->bss->namespace_level;
	bpf->bss->namespace_address = tracer->bss->namespace_address;
	err = bpf_map__reuse_fd(bpf->maps.targets, bpf_map__fd(tracer->maps.targets));
	err = err ?: why_bpf__load(bpf) ?: why_bpf__attach(bpf);
	return err   ?:
		       ring_buffer__add(self->events->rings, bpf_map__fd(bpf->maps.decision_events),
					shared->request->filter.sums ? take_new_sum : take_decision,
					self);
}

struct decisions *decisions_start(struct numatrace_bpf *tracer, const struct features *features,
				  struct events *events)
{
	const char *obstacle = feature_on(features, FEATURE_ALLOCATIONS) ?
				       features->why_reason :
				       features->reasons[FEATURE_ALLOCATIONS];
	struct decisions *self;
	int err;

	if (*obstacle)
		return fail(NULL, "cannot see the allocator's decisions: %s", obstacle);
	self = xcalloc(1, sizeof(*self));
	self->events = events;
	gfp_names_read(&self->names, &features->gfp);
	err = load(self, tracer, features);
	if (!err)
		return self;
	decisions_stop(self);
	return fail(NULL,
		    "the kernel refused the programs of why (%s); NUMATRACE_DEBUG=1 shows more",
		    strerror(-err));
}

void decisions_count(struct decisions *decisions)
{
	if (!decisions)
		return;
	decisions->bpf->bss->has_begun = !decisions->has_ended;
	take_sums(decisions);
	*decisions->events->shared->request->counts = decisions->bpf->bss->counts;
}

void decisions_end(struct decisions *decisions)
{
	if (!decisions)
		return;
	decisions->has_ended = true;
	decisions->bpf->bss->has_begun = false;
}

void decisions_stop(struct decisions *decisions)
{
	if (!decisions)
		return;
	why_bpf__destroy(decisions->bpf);
	tdestroy(decisions->stacks, free_stack);
	gfp_names_free(&decisions->names);
	free(decisions);
}
