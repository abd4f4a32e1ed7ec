// SPDX-License-Identifier: GPL-2.0-only
/* A service whose cpuset or affinity is at odds with the nodes. */
#include "model/service_words.h"
#include "rules/assessment.h"

static double cpuset_harm(const struct subject *subject)
{
	struct assessment assessment CLEANUP(assessment_free) = assess(subject);

	if (assessment.placing != PLACED_APART_BY_CPUSET)
		return 0;
	return 1 + (double)service_bytes(assessment.service) / GIB;
}

static void add_write(struct finding *finding, const char *value, const char *folder,
		      const char *name)
{
	char *path AUTO_FREE = xasprintf("%s/%s", folder, name);
	char *word AUTO_FREE = text_quoted(path);

	finding_add_command(finding, xasprintf("echo %s > %s", value, word));
}

/* A cpuset can have only the nodes that those above it have, so these are widened first. */
static void add_cpuset_commands(const struct service *service, const struct idset *nodes,
				struct finding *finding)
{
	for (size_t i = 0; i < service->nr_limits; i++) {
		const struct cpuset_limit *limit = &service->limits[i];
		bool is_own = i == service->nr_limits - 1;
		char *list AUTO_FREE = NULL;
		struct idset wanted = {};

		if (!is_own)
			idset_parse_list(&wanted, limit->nodes);
		if (idset_count_common(&wanted, nodes) == idset_count(nodes))
			continue;
		idset_add_all(&wanted, nodes);
		list = idset_format(&wanted);
		if (is_own && service->cpuset_is_v1)
			add_write(finding, "1", limit->folder, "cpuset.memory_migrate");
		add_write(finding, list, limit->folder, "cpuset.mems");
	}
}

static void describe_cpuset(const struct subject *subject, struct finding *finding)
{
	struct assessment assessment CLEANUP(assessment_free) = assess(subject);
	const struct service *service = assessment.service;
	struct idset cpu_nodes = nodes_of_cpu_list(assessment.host, service->cpuset_cpus);
	struct idset memory_nodes, wanted = {};
	char *cpus AUTO_FREE = nodes_words(&cpu_nodes), *memory AUTO_FREE = NULL;
	bool fits = false;

	idset_parse_list(&memory_nodes, service->cpuset_nodes);
	memory = nodes_words(&memory_nodes);
	host_for_each_node(node, assessment.host) {
		if (!idset_has(&cpu_nodes, node->id) || !node->total_bytes)
			continue;
		idset_add(&wanted, node->id);
		fits |= has_room(&assessment, node->id, service_bytes(service));
	}
	if (!fits)
		idset_add_all(&wanted, &memory_nodes);
	finding->text = xasprintf("The cpuset of %s has its CPUs on %s and its memory on %s, so "
				  "every access to its %s is remote.",
				  subject->who, cpus, memory, BYTES(service_bytes(service)));
	finding->advice = xasprintf(
		"Correct what made the cpuset, such as AllowedMemoryNodes= or --cpuset-mems. Until "
		"then, %s:",
		fits ? "this moves the memory to the CPUs, which stalls it briefly" :
		       "since there is no room for it all beside the CPUs, this lets new memory be "
		       "local");
	name_service(finding, service);
	add_cpuset_commands(service, &wanted, finding);
}

const struct rule cpuset_apart_rule = {
	"cpuset_apart",	 SEVERITY_WARNING, TABLE_SERVICES,	     cpuset_harm,
	describe_cpuset, .is_state = true, .is_sampled = has_sample,
};

const struct node *node_for_pinning(const struct host *host, const struct idset *cpus,
				    const struct placement *memory)
{
	const struct node *best = NULL;
	int spanned = 0;

	host_for_each_node(node, host) {
		int common = idset_count_common(cpus, &node->cpus);

		/* Broken firmware can give every node the same CPUs. */
		if (common == idset_count(cpus))
			return NULL;
		spanned += common > 0;
		if (common && idset_count(&node->cpus) >= idset_count(cpus) &&
		    (!best || placement_on(memory, node->id) > placement_on(memory, best->id)))
			best = node;
	}
	return spanned > 1 ? best : NULL;
}

void describe_pinning(struct finding *finding, const char *who, const struct idset *cpus,
		      const struct node *node)
{
	char *list AUTO_FREE = idset_format(cpus), *better AUTO_FREE = NULL;
	char *taskset AUTO_FREE = NULL;
	int left = idset_count(cpus);
	struct idset chosen = {};

	idset_for_each(cpu, &node->cpus)
		if (left-- > 0)
			idset_add(&chosen, cpu);
	better = idset_format(&chosen);
	taskset = xasprintf("taskset -apc %s", better);
	finding->text = xasprintf("%s is pinned to CPUs %s, which lie on several nodes, though %d "
				  "CPUs would fit in node %d.",
				  who, list, idset_count(cpus), node->id);
	finding->advice = xstrdup("To keep its threads near one memory and cache, if that node's "
				  "bandwidth is enough:");
	add_command_for_each(finding, taskset, "");
}

/* Threads that are each pinned to one node were placed with the nodes in mind. */
static const struct node *better_node(const struct subject *subject, struct idset *cpus)
{
	const struct service *service = subject->row->service;

	for (size_t i = 0; i < service->nr_threads; i++)
		if (!strpbrk(service->threads[i].allowed_nodes, ",-"))
			return NULL;
	idset_parse_list(cpus, service->allowed_cpus);
	return node_for_pinning(&subject->window->header->host, cpus, &service->memory);
}

static double span_harm(const struct subject *subject)
{
	struct idset cpus;

	return better_node(subject, &cpus) != NULL;
}

static void describe_span(const struct subject *subject, struct finding *finding)
{
	struct idset cpus;
	const struct node *node = better_node(subject, &cpus);

	name_service(finding, subject->row->service);
	describe_pinning(finding, subject->who, &cpus, node);
}

static bool is_its_process(const struct subject *subject, const struct subject *lesser)
{
	return service_has_pid(subject->row->service, lesser->row->pid);
}

const struct rule cpus_span_nodes_rule = {
	"cpus_span_nodes",
	SEVERITY_WARNING,
	TABLE_SERVICES,
	span_harm,
	describe_span,
	.is_state = true,
	.is_sampled = has_sample,
	.replaces = { &process_spans_nodes_rule },
	.explains = is_its_process,
};
