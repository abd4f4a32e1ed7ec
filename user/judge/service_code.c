// SPDX-License-Identifier: GPL-2.0-only
/* A service whose machine code is cached on another node than its threads run on. */
#include "judge/rule.h"
#include "model/words.h"

/* The nodes to which all of its threads are bound; empty if they may run on every node. */
static struct idset bound_nodes(const struct host *host, const struct service *service)
{
	struct idset nodes = host_nodes_of_cpus(host, &service->allowed_cpus);

	host_for_each_node(node, host)
		if (!idset_is_empty(&node->cpus) && !idset_has(&nodes, node->id))
			return nodes;
	return (struct idset){};
}

/*
 * The file with the most remote code. Where the data is remote too, the cure for that moves the
 * code with it. And one copy of a file cannot be near two services that are placed apart.
 */
static const struct service_code *worst_code(const struct assessment *assessment,
					     const struct idset *nodes)
{
	struct idset harmless = slow_nodes_for_code(assessment->window, assessment->service);
	const struct service_code *worst = NULL;
	int64_t most = COSTLY_CODE_BYTES - 1;

	if (assessment->placing != PLACED_WELL || !have_memory(assessment->host, nodes))
		return NULL;
	idset_add_all(&harmless, nodes);
	for (size_t i = 0; i < assessment->service->nr_code; i++) {
		const struct service_code *code = &assessment->service->code[i];
		int64_t remote = placement_outside(&code->memory, &harmless);

		if (remote > most && remote > code->memory.bytes / 2 && !code->serves_others) {
			worst = code;
			most = remote;
		}
	}
	return worst;
}

/* A service that interleaves its memory has chosen not to keep it near. */
static bool interleaves(const struct assessment *assessment)
{
	return assessment->service->nr_mappings &&
	       is_interleaved(assessment->service->mappings, &assessment->homes);
}

static double code_harm(const struct subject *subject)
{
	const struct assessment *assessment = subject->assessment;
	struct idset nodes = bound_nodes(assessment->host, assessment->service);

	return assessment->load >= BUSY_SERVICE_LOAD && !interleaves(assessment) &&
	       worst_code(assessment, &nodes);
}

/* While remote data is too new to judge, the finding neither starts nor ends. */
static bool has_settled_sample(const struct row *row)
{
	return has_known_sample(row) && !row->service->fresh_bytes;
}

static const char *file_at(const struct service *service, const char *path)
{
	for (size_t i = 0; i < service->nr_code; i++)
		if (!strcmp(service->code[i].path, path))
			return service->code[i].file;
	return NULL;
}

static bool runs_file(const struct service *service, const char *file)
{
	for (size_t i = 0; i < service->nr_code; i++)
		if (!strcmp(service->code[i].file, file))
			return true;
	return false;
}

/* Of the services that run one file, only the busiest gets to say where it is cached. */
static const struct service *busiest_user(const struct window *machine, const char *file)
{
	struct plan plan CLEANUP(plan_free) = { &machine->header->host };
	const struct occupant *busiest = NULL;

	plan_add_services(&plan, machine);
	occupants_for_each(each, &plan) {
		struct idset nodes = bound_nodes(plan.host, each->row->service);

		if (runs_file(each->service, file) && !idset_is_empty(&nodes) &&
		    (!busiest || each->load > busiest->load))
			busiest = each;
	}
	return busiest ? busiest->row->service : NULL;
}

void advise_on_code(const struct window *machine, const struct service *service, const char *path,
		    const struct idset *nodes, struct finding *finding)
{
	const char *file = file_at(service, path);
	const struct service *first = file ? busiest_user(machine, file) : NULL;
	const struct node *best = NULL;

	text_join(&finding->advice, " ", "Binding a process does not move cached pages.");
	if (first && first->pid != service->pid) {
		text_append(
			&finding->advice,
			" %s (%d) runs the same file, and is busier. A copy of its own would let "
			"each have its code near.",
			first->name, first->pid);
		cure_withheld(finding, "a file is cached in only one place");
		return;
	}
	host_for_each_node(node, &machine->header->host)
		if (idset_has(nodes, node->id) && node->total_bytes &&
		    (!best || placement_on(&service->memory, node->id) >
				      placement_on(&service->memory, best->id)))
			best = node;
	text_append(&finding->advice, " This moves them while it runs, until they are evicted:");
	cure_by_moving_code(finding, service, best ? best->id : idset_next(nodes, -1));
}

static void advise_on_worst_code(const struct subject *subject, struct finding *finding)
{
	struct assessment assessment CLEANUP(assessment_free) =
		assess(subject->window, subject->row->service);
	struct idset nodes = bound_nodes(assessment.host, assessment.service);

	advise_on_code(subject->machine, assessment.service, worst_code(&assessment, &nodes)->path,
		       &nodes, finding);
}

static void describe_code(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	struct idset nodes = bound_nodes(assessment->host, assessment->service);
	const struct service_code *code = worst_code(assessment, &nodes);
	struct idset used = placement_nodes(&code->memory), away = idset_without(&used, &nodes);
	char *homes AUTO_FREE = nodes_words(&nodes), *others AUTO_FREE = nodes_words(&away);
	int64_t remote = placement_outside(&code->memory, &nodes);

	finding->text = xasprintf(
		"%s is bound to %s, but %s of the code of %s (%s) is cached on %s.", subject->who,
		homes, PERCENT(remote, code->memory.bytes), code->path, BYTES(remote), others);
	name_service(finding, assessment->service);
}

const struct rule remote_executable_rule = { "remote_executable",
					     describe_code,
					     advise_on_worst_code,
					     .harm = code_harm,
					     .is_minor = true,
					     .spares_brief_jobs = true,
					     .is_sampled = has_settled_sample };
