// SPDX-License-Identifier: GPL-2.0-only
#include "sys/policy.h"

#include <sched.h>

#include "sys/host.h"

int policy_parse(struct policy *policy, const char *text)
{
	static const struct {
		const char *prefix;
		int mode, most_nodes;
	} forms[] = {
		{ "bind:", MPOL_BIND, MAX_NODES },
		{ "preferred:", MPOL_PREFERRED, 1 },
		{ "interleave:", MPOL_INTERLEAVE, MAX_NODES },
	};

	*policy = (struct policy){ .mode = MPOL_DEFAULT };
	if (!strcmp(text, "default"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = strlen(forms[i].prefix);
		int count;

		if (strncmp(text, forms[i].prefix, length) != 0 ||
		    idset_parse_list(&policy->nodes, text + length))
			continue;
		policy->mode = forms[i].mode;
		count = idset_count(&policy->nodes);
		return count && count <= forms[i].most_nodes ? 0 : -EINVAL;
	}
	return -EINVAL;
}

int policy_apply(const struct policy *policy)
{
	/* The kernel reads one bit fewer than the count that it is given, hence the + 1. */
	return set_mempolicy(policy->mode, policy->nodes.words, MAX_NODES + 1) ? -errno : 0;
}

int policy_apply_node(int mode, int node)
{
	struct policy policy = { .mode = mode };

	if (mode != MPOL_DEFAULT)
		idset_add(&policy.nodes, node);
	return policy_apply(&policy);
}

int run_on_cpus(const struct idset *cpus)
{
	return sched_setaffinity(0, sizeof(*cpus), (const cpu_set_t *)cpus) ? -errno : 0;
}

int run_on_cpu(int cpu)
{
	struct idset cpus = {};

	idset_add(&cpus, cpu);
	return run_on_cpus(&cpus);
}
