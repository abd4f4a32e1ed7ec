// SPDX-License-Identifier: GPL-2.0-only
/* A service whose machine code is cached on another node than its threads run on. */
#include "model/service_words.h"
#include "rules/assessment.h"

#define DELETED " (deleted)"

/* The nodes to which all of its threads are bound; empty if they may run on every node. */
static struct idset bound_nodes(const struct assessment *assessment)
{
	struct idset nodes = nodes_of_cpu_list(assessment->host, assessment->service->allowed_cpus);

	host_for_each_node(node, assessment->host)
		if (idset_count(&node->cpus) && !idset_has(&nodes, node->id))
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
	const struct service_code *worst = NULL;
	int64_t most = COSTLY_CODE_BYTES - 1;

	if (assessment->placing != PLACED_WELL || !have_memory(assessment->host, nodes))
		return NULL;
	for (size_t i = 0; i < assessment->service->nr_code; i++) {
		const struct service_code *code = &assessment->service->code[i];
		int64_t remote = placement_outside(&code->memory, nodes);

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
	struct assessment assessment CLEANUP(assessment_free) = assess(subject);
	struct idset nodes = bound_nodes(&assessment);

	return assessment.load >= BUSY_SERVICE_LOAD && !assessment.service->fresh_bytes &&
	       !interleaves(&assessment) && worst_code(&assessment, &nodes);
}

static void advise(const struct service_code *code, const struct idset *nodes,
		   struct finding *finding)
{
	char *word AUTO_FREE = text_quoted(code->path), *list AUTO_FREE = idset_format(nodes);

	if (strstr(code->path, DELETED)) {
		finding->advice = xstrdup("The file has been replaced or removed since. Restart "
					  "the service, and look again.");
		return;
	}
	finding->advice = xstrdup(
		"Binding a process does not move cached pages. Stop all that use the file, evict "
		"it and read it again on the right node, in the service's container if it has one, "
		"and start. Its users on other nodes then pay instead:");
	finding_add_command(finding, xasprintf("sync %s", word));
	finding_add_command(finding, xasprintf("dd if=%s iflag=nocache count=0", word));
	finding_add_command(finding,
			    xasprintf("numactl --membind=%s cat %s >/dev/null", list, word));
}

static void describe_code(const struct subject *subject, struct finding *finding)
{
	struct assessment assessment CLEANUP(assessment_free) = assess(subject);
	struct idset nodes = bound_nodes(&assessment);
	const struct service_code *code = worst_code(&assessment, &nodes);
	struct idset used = placement_nodes(&code->memory), away = nodes_outside(&used, &nodes);
	char *homes AUTO_FREE = nodes_words(&nodes), *others AUTO_FREE = nodes_words(&away);
	int64_t remote = placement_outside(&code->memory, &nodes);

	finding->text = xasprintf(
		"%s is bound to %s, but %s of the code of %s (%s) is cached on %s.", subject->who,
		homes, PERCENT(remote, code->memory.bytes), code->path, BYTES(remote), others);
	name_service(finding, assessment.service);
	advise(code, &nodes, finding);
}

const struct rule remote_executable_rule = {
	"remote_executable",
	SEVERITY_WARNING,
	TABLE_SERVICES,
	code_harm,
	describe_code,
	.is_state = true,
	.is_sampled = has_known_sample,
};
