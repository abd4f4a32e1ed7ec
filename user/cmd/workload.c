// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/workload.h"

#include <string.h>

#include "cmd/output.h"
#include "util/json.h"
#include "util/table.h"
#include "util/units.h"

/* Far beyond any machine, and far from overflowing. */
#define LARGEST_SIZE (1LL << 56)

int workload_option(struct workload *workload, int option)
{
	int64_t cpu;

	switch (option) {
	case 'c':
		if (parse_integer(optarg, 0, IDSET_SIZE - 1, &cpu))
			return fail(STATUS_USAGE, "'%s' is no CPU: give one number", optarg);
		workload->cpu = (int)cpu;
		return STATUS_DONE;
	case 'P':
		workload->policy_text = optarg;
		if (policy_parse(&workload->policy, optarg))
			return fail(STATUS_USAGE,
				    "'%s' is no policy: write default, bind:0, preferred:1 or "
				    "interleave:0-1",
				    optarg);
		return STATUS_DONE;
	case 's':
		if (parse_size(optarg, &workload->size_bytes) || workload->size_bytes <= 0 ||
		    workload->size_bytes > LARGEST_SIZE)
			return fail(STATUS_USAGE, "'%s' is no size: write 256M or 2G", optarg);
		return STATUS_DONE;
	case 'j':
		workload->json = true;
		return STATUS_DONE;
	default:
		return STATUS_USAGE;
	}
}

int workload_place(struct workload *workload)
{
	struct idset usable = {};
	int err;

	host_read(&workload->before, "");
	if (!workload->before.nr_nodes)
		return fail(STATUS_FAILED, "this kernel shows no nodes: it needs CONFIG_NUMA");
	if (workload->cpu != UNKNOWN && run_on_cpu(workload->cpu))
		return fail(STATUS_FAILED,
			    "CPU %d is absent, offline or outside this cpuset: see lscpu",
			    workload->cpu);
	if (!workload->policy_text)
		return STATUS_DONE;
	/* The kernel would drop such nodes from the policy without a word. */
	if (!get_mempolicy(NULL, usable.words, MAX_NODES + 1, NULL, MPOL_F_MEMS_ALLOWED))
		idset_for_each(node, &workload->policy.nodes)
			if (!idset_has(&usable, node))
				return fail(STATUS_FAILED,
					    "node %d has no memory for this task: see numactl -H",
					    node);
	err = policy_apply(&workload->policy);
	if (err)
		return fail(STATUS_FAILED, "cannot set the policy %s: %s", workload->policy_text,
			    strerror(-err));
	return STATUS_DONE;
}

void workload_start(struct workload *workload)
{
	host_refresh_nodes(&workload->before, "");
	workload->start_ns = now_ns();
}

void workload_stop(struct workload *workload)
{
	workload->elapsed_ns = now_ns() - workload->start_ns;
	host_read(&workload->after, "");
}

/* A node that went offline meanwhile has unknown figures. */
static const struct node *afterwards(const struct workload *workload, const struct node *node)
{
	static const struct node gone = { .free_bytes = UNKNOWN, .cache_bytes = UNKNOWN };

	return host_node(&workload->after, node->id) ?: &gone;
}

static json_t *memory_json(const struct node *node)
{
	return json_pack("{s:o, s:o}", "free_bytes", json_figure(node->free_bytes), "cache_bytes",
			 json_figure(node->cache_bytes));
}

static json_t *report_json(const struct workload *workload)
{
	json_t *nodes = json_array();

	host_for_each_node(node, &workload->before)
		json_array_append_new(nodes,
				      json_pack("{s:i, s:o, s:o, s:o}", "node", node->id, "bytes",
						json_figure(workload->landed.bytes[node->id]),
						"before", memory_json(node), "after",
						memory_json(afterwards(workload, node))));
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "size_bytes",
			 json_figure(workload->size_bytes), "cpu", json_figure(workload->cpu),
			 "policy", json_text(workload->policy_text), "elapsed_ns",
			 json_figure(workload->elapsed_ns), "unplaced_bytes",
			 json_figure(workload->landed.unplaced_bytes), "nodes", nodes);
}

static void print_text(const struct workload *workload, const char *verb)
{
	struct table table = TABLE("lr");

	printf("%s %s in %s", verb, BYTES(workload->size_bytes), DURATION(workload->elapsed_ns));
	if (workload->cpu != UNKNOWN)
		printf(" on CPU %d", workload->cpu);
	if (workload->policy_text)
		printf(" with policy %s", workload->policy_text);
	printf(".\n\n");
	table_row(&table, "NODE\tLANDED\tFREE BEFORE\tFREE AFTER\tCACHE BEFORE\tCACHE AFTER");
	host_for_each_node(node, &workload->before) {
		const struct node *after = afterwards(workload, node);

		table_row(&table, NULL);
		table_cell(&table, "%d", node->id);
		table_cell(&table, "%s", BYTES(workload->landed.bytes[node->id]));
		table_cell(&table, "%s", BYTES(node->free_bytes));
		table_cell(&table, "%s", BYTES(after->free_bytes));
		table_cell(&table, "%s", BYTES(node->cache_bytes));
		table_cell(&table, "%s", BYTES(after->cache_bytes));
	}
	table_print(&table, stdout);
	if (workload->landed.unplaced_bytes)
		printf("\nThe kernel named no node for %s: it is swapped out, or marked by balancing.\n",
		       BYTES(workload->landed.unplaced_bytes));
}

int workload_report(const struct workload *workload, const char *verb)
{
	if (workload->json)
		return json_print_line(stdout, report_json(workload)) ? STATUS_FAILED : STATUS_DONE;
	print_text(workload, verb);
	return finish_output(STATUS_DONE);
}

void workload_free(struct workload *workload)
{
	host_free(&workload->before);
	host_free(&workload->after);
}
