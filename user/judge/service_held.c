// SPDX-License-Identifier: GPL-2.0-only
/* A service that its cgroup or its affinity holds back. */
#include "judge/rule.h"
#include "model/words.h"

/* A service whose cpuset or affinity is at odds with the nodes. */

static double cpuset_harm(const struct subject *subject)
{
	return harm_of_bytes(service_bytes(subject->row->service));
}

static void describe_cpuset(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	const struct service *service = assessment->service;
	struct idset cpu_nodes = host_nodes_of_cpus(assessment->host, &service->cpuset_cpus);
	struct idset memory_nodes = service->cpuset_nodes;
	char *cpus AUTO_FREE = nodes_words(&cpu_nodes),
		   *memory AUTO_FREE = nodes_words(&memory_nodes);

	finding->text = xasprintf("The cpuset of %s has its CPUs on %s and its memory on %s, so "
				  "every access to its %s is remote.",
				  subject->who, cpus, memory, BYTES(service_bytes(service)));
	if (!idset_is_empty(&service->cpuset_barred_nodes))
		text_append(&finding->text, " mem_exclusive keeps node%s %s for other cpusets.",
			    PLURAL(idset_count(&service->cpuset_barred_nodes)),
			    IDS(&service->cpuset_barred_nodes));
	finding->advice = xasprintf("Correct what made the cpuset, such as %s.",
				    manager_of(service->cgroup)->nodes_setting ?:
					    service->cpuset_is_v1	       ? "cgconfig.conf" :
								    "AllowedMemoryNodes=");
	name_service(finding, service);
}

const struct rule cpuset_apart_rule = { "cpuset_apart",	     describe_cpuset,
					advise_on_placing,   .placing = PLACED_APART_BY_CPUSET,
					.harm = cpuset_harm, .is_sampled = has_sample };

/* Set the text of cpus_span_nodes. */
static void describe_pinning(struct finding *finding, const char *who, const struct idset *cpus)
{
	char *list AUTO_FREE = idset_format(cpus);

	finding->text = xasprintf("%s is pinned to CPUs %s, which lie on several nodes, though %d "
				  "CPUs would fit in one.",
				  who, list, idset_count(cpus));
	finding->advice = xstrdup("On one node its threads are near one memory and cache, but have "
				  "only that node's bandwidth.");
}

static double span_harm(const struct subject *subject)
{
	return spans_nodes_needlessly(&subject->window->header->host, subject->row->service);
}

static void describe_span(const struct subject *subject, struct finding *finding)
{
	struct idset cpus = subject->row->service->allowed_cpus;

	name_service(finding, subject->row->service);
	describe_pinning(finding, subject->who, &cpus);
}

const struct rule cpus_span_nodes_rule = { "cpus_span_nodes", describe_span, advise_on_placing,
					   .harm = span_harm, .is_sampled = has_sample };

/* The rest is for a process that was not sampled as a service. */
#define NO_SAMPLE "its cpuset and its threads were not looked at, as \"numatrace plan -p PID\" does"

static bool allowed_cpus(const struct row *row, struct idset *cpus)
{
	return row && row->allowed_cpus && !idset_parse_list(cpus, row->allowed_cpus);
}

static bool has_affinity(const struct row *row)
{
	return row->allowed_cpus;
}

static double process_span_harm(const struct subject *subject)
{
	struct idset cpus;

	return allowed_cpus(subject->row, &cpus) &&
	       host_could_gather(&subject->window->header->host, &cpus);
}

static void describe_process_span(const struct subject *subject, struct finding *finding)
{
	struct idset cpus = idset_of_list(subject->row->allowed_cpus);

	describe_pinning(finding, subject->who, &cpus);
	cure_withheld(finding, NO_SAMPLE);
}

const struct rule process_spans_nodes_rule = { "cpus_span_nodes", describe_process_span,
					       .harm = process_span_harm,
					       .is_sampled = has_affinity,
					       .is_of_processes = true };

/* A service that sleeps at its cgroup's limit causes no event, so only a sample shows it. */

static double stopped_harm(const struct subject *subject)
{
	return subject->row->service->stopped_by ? HARM_OF_KILL : 0;
}

static void describe_stopped(const struct subject *subject, struct finding *finding)
{
	finding->text = xasprintf(
		"%s is stopped at the memory limit of the cgroup %s. The OOM killer is switched off "
		"there, so every task that needs memory sleeps. This is not a NUMA problem.",
		subject->who, subject->row->service->stopped_by);
	advise_on_limit(finding, subject->window->header,
			manager_of(subject->row->service->cgroup));
	name_service(finding, subject->row->service);
}

const struct rule service_stopped_rule = { "memcg_limit", describe_stopped, .harm = stopped_harm,
					   .is_sampled = has_sample };
