// SPDX-License-Identifier: GPL-2.0-only
/* A virtual machine whose vCPUs are not beside their own node's memory. */
#include "judge/rule.h"
#include "model/service.h"
#include "model/words.h"

static double misaligned_harm(const struct subject *subject)
{
	const struct assessment *assessment = subject->assessment;

	if (assessment->placing != PLACED_MISALIGNED)
		return 0;
	return 1 + (double)assessment->remote_bytes / GIB;
}

static void describe_node(const struct assessment *part, const char *who, struct finding *finding)
{
	struct idset used = placement_main_nodes(&part->data);
	char *homes AUTO_FREE = nodes_words(&part->homes), *places AUTO_FREE = nodes_words(&used);

	text_join(
		&finding->text, " ",
		"The vCPUs of %s %srun on host %s, but its %s%s is on host %s, so about %s of their "
		"accesses are remote.",
		who, part->roams ? "are not pinned to one node and " : "", homes,
		BYTES(part->bytes), part->service->use.state == USE_KNOWN ? " in use" : "", places,
		PERCENT(part->remote_bytes, part->bytes));
}

static void describe_misaligned(const struct subject *subject, struct finding *finding)
{
	const struct service *vm = subject->assessment->service;
	enum severity gravest = SEVERITY_INFO;

	guest_nodes_for_each(node, vm)
	{
		struct service *view CLEANUP(guest_view_free) = guest_view(vm, node);
		struct assessment part CLEANUP(assessment_free) =
			assess(subject->assessment->window, view);
		char *who AUTO_FREE = xasprintf("%s (%d)", view->name, view->pid);

		if (!is_misaligned(vm, &part))
			continue;
		describe_node(&part, who, finding);
		finding->severity = SEVERITY_WARNING;
		qualify_placing(&part, finding);
		gravest = MAX(gravest, finding->severity);
	}
	finding->severity = gravest;
}

const struct rule vm_misaligned_rule = {
	"vm_misaligned",
	SEVERITY_WARNING,
	TABLE_SERVICES,
	misaligned_harm,
	describe_misaligned,
	advise_on_placing,
	.is_sampled = has_known_sample,
};
