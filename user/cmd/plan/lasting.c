// SPDX-License-Identifier: GPL-2.0-only
/*
 * A placement in the terms of whatever starts the service. The forms follow systemd.exec(5),
 * systemd.resource-control(5), docker-run(1), podman-run(1), numactl(8), srun(1), Kubernetes's page
 * on CPU management policies with the kubelet's source, and MariaDB's and Percona's manuals.
 */
#include "cmd/plan/plan.h"

#include "sys/managers.h"

#define KUBELET_MOST_NODES 8

/* The placement that is wanted for one occupant, and the forms that it has been given so far. */
struct wish {
	const struct host *host;
	const struct occupant *occupant;
	const struct service *service;
	const struct manager *manager;
	struct idset cpu_set, node_set;
	char *cpus, *nodes; /* the same as lists */
	char *cpuset_nodes; /* NULL unless its cpuset lacks one of the nodes */
	bool needs_more_cpus; /* than its cpuset has */
	bool interleaves;
	bool has_special_nodes; /* slow ones or those of devices, which its cpuset allows */
	bool sets_policy;
	const char *slow_policy; /* its own, if that names a slow node */
	bool shares_unit; /* with another large service, for which its settings would hold too */
	struct lasting *forms;
	size_t count;
};

static struct commands *add_form(struct wish *wish, const char *kind, char *text)
{
	struct lasting *form = APPEND(wish->forms, wish->count);

	*form = (struct lasting){ kind, text };
	if (wish->slow_policy && wish->count == 1)
		text_append(&form->text,
			    ". Keep its memory policy, %s, which asks for a slow tier, but let any "
			    "ordinary nodes in it be %s",
			    wish->slow_policy, wish->nodes);
	return &form->lines;
}

static const char *mode_of(const struct wish *wish)
{
	return wish->interleaves ? "interleave" : "preferred";
}

static void add_drop_in(struct wish *wish)
{
	char *unit AUTO_FREE = text_quoted(wish->service->unit);
	bool is_users = strstr(wish->service->cgroup ?: "", "/user@");
	struct commands *lines = add_form(wish, "systemd",
					  xasprintf("add these lines with \"systemctl %sedit %s\"",
						    is_users ? "--user " : "", unit));

	/* A list adds to those before it, unless an empty one comes between. */
	commands_add(lines, "[Service]");
	commands_add(lines, "CPUAffinity=");
	commands_add(lines, "CPUAffinity=%s", wish->cpus);
	if (!wish->slow_policy) {
		commands_add(lines, "NUMAPolicy=%s", wish->sets_policy ? mode_of(wish) : "default");
		commands_add(lines, "NUMAMask=");
	}
	if (wish->sets_policy)
		commands_add(lines, "NUMAMask=%s", wish->nodes);
	/* systemd manages cpusets only in cgroup v2. */
	if (wish->service->cpuset_is_v1)
		return;
	if (wish->needs_more_cpus) {
		commands_add(lines, "AllowedCPUs=");
		commands_add(lines, "AllowedCPUs=%s", wish->cpus);
	}
	if (wish->cpuset_nodes)
		commands_add(lines, "AllowedMemoryNodes=%s", wish->cpuset_nodes);
}

static void add_container_options(struct wish *wish)
{
	struct commands *lines = add_form(
		wish, "container", xasprintf("give %s these options", wish->manager->starter));

	/* Memory follows the CPUs. Naming its nodes too would make a full node reclaim. */
	commands_add(lines, "--cpuset-cpus=%s", wish->cpus);
	if (wish->cpuset_nodes)
		commands_add(lines, "--cpuset-mems=%s", wish->cpuset_nodes);
	if (wish->interleaves)
		commands_add(lines, "--cap-add=SYS_NICE");
}

/*
 * The kubelet does not start with the static policy and no reserved CPU, with the state that
 * another policy has left, or with a topology manager on too many nodes. Nor does it take
 * reservedSystemCPUs beside the reserved cgroups that some clouds set.
 */
static void add_kubelet_settings(struct wish *wish)
{
	struct commands *lines = add_form(
		wish, "kubernetes",
		xstrdup("give the pod whole CPUs, with limits equal to its requests, and let the "
			"kubelet choose its node. Drain the machine, stop the kubelet, and delete "
			"/var/lib/kubelet/cpu_manager_state. Then merge these settings into its "
			"configuration, keeping any CPU reservation that is there, start it, and "
			"uncordon the machine"));

	commands_add(lines, "cpuManagerPolicy: static");
	commands_add(lines, "kubeReserved:");
	commands_add(lines, "  cpu: 500m");
	/* The stricter policies would refuse every other pod that fits no single node. */
	if (wish->host->nr_nodes <= KUBELET_MOST_NODES)
		commands_add(lines, "topologyManagerPolicy: best-effort");
}

/* Slurm chooses a job's CPUs anew at each start. */
static void add_slurm_options(struct wish *wish)
{
	struct commands *lines = add_form(
		wish, "slurm",
		xasprintf("give %s these options%s", wish->manager->starter,
			  wish->interleaves ? ", which end before the program's name" : ""));

	commands_add(lines, wish->interleaves ?
				    "--mem-bind=none numactl --interleave=all" :
				    "--distribution=block:block --cpu-bind=cores --mem-bind=none");
}

static const char *program_of(const struct service *service)
{
	for (size_t i = 0; i < service->nr_code; i++)
		if (service->code[i].is_program)
			return service->code[i].path;
	return "";
}

static void add_numactl(struct wish *wish, bool in_container)
{
	struct commands *lines =
		add_form(wish, "numactl",
			 xasprintf("put this before the command that starts it%s%s",
				   in_container ? " inside the container" : "",
				   wish->needs_more_cpus || wish->cpuset_nodes ?
					   ", and let its cpuset allow that" :
					   ""));

	commands_add(lines, "numactl --physcpubind=%s%s", wish->cpus,
		     wish->sets_policy ? PHRASE(" --%s=%s", mode_of(wish), wish->nodes) : "");
}

static void add_innodb_setting(struct wish *wish)
{
	struct commands *lines = add_form(
		wish, "innodb",
		xstrdup("interleave only its buffer pool, over all nodes, with these lines in "
			"my.cnf. A build that lacks the setting logs a warning"));

	commands_add(lines, "[mysqld]");
	commands_add(lines, "loose_innodb_numa_interleave=ON");
}

/*
 * The kernel promotes no page that has a policy, so a preferred node would leave all that is ever
 * demoted on the slow tier. Without one, memory follows the CPUs all the same.
 */
static void respect_tiers(struct wish *wish)
{
	const struct host *host = wish->host;
	const struct service *service = wish->service;
	const struct idset *slow = &service->slow_nodes, *allowed = &service->cpuset_nodes;
	struct idset cpu_nodes = host_nodes_of_cpus(host, &wish->cpu_set);
	struct idset special = host_device_nodes(host);

	idset_add_all(&special, slow);
	wish->has_special_nodes =
		idset_meets(idset_is_empty(allowed) ? &special : allowed, &special);
	for (size_t i = 0; i < service->nr_mappings && !wish->slow_policy; i++) {
		struct idset named = policy_nodes(service->mappings[i].policy);

		if (idset_meets(&named, slow))
			wish->slow_policy = service->mappings[i].policy;
	}
	wish->sets_policy = !wish->slow_policy && (idset_is_empty(slow) || wish->interleaves ||
						   idset_count(&cpu_nodes) > 1);
}

static void add_forms(struct wish *wish)
{
	const struct service *service = wish->service;
	enum manager_form form = wish->manager->form;
	bool in_container = wish->manager->has_container_id;
	const char *program = basename(program_of(service));

	respect_tiers(wish);
	if (form == FORM_SLURM)
		add_slurm_options(wish);
	else if (wish->shares_unit)
		add_numactl(wish, in_container);
	else if (form == FORM_SYSTEMD)
		add_drop_in(wish);
	else if (form == FORM_KUBERNETES && !wish->interleaves)
		add_kubelet_settings(wish);
	else if (form == FORM_CONTAINER)
		add_container_options(wish);
	if (!wish->count || (in_container && wish->interleaves && !wish->shares_unit))
		add_numactl(wish, in_container);
	/* InnoDB takes every node that it is allowed, and so those too. */
	if (wish->interleaves && !wish->has_special_nodes &&
	    (!strcmp(program, "mysqld") || !strcmp(program, "mariadbd")))
		add_innodb_setting(wish);
}

/* A guest node's placement in the terms of libvirt's domain format, of qm(1) and of qemu(1). */

static void add_libvirt_pins(const struct wish *wish, struct commands *lines)
{
	const struct guest_node *guest = wish->occupant->guest;

	commands_add(lines, "<cputune>");
	for (size_t i = 0; i < guest->nr_vcpus; i++) {
		char *cpus AUTO_FREE = cpus_for_vcpu(guest, i, &wish->cpu_set);

		commands_add(lines, "  <vcpupin vcpu='%d' cpuset='%s'/>", guest->vcpus[i].id, cpus);
	}
	commands_add(lines, "</cputune>");
}

static void add_libvirt_form(struct wish *wish, const char *name, const char *mode)
{
	const struct service *vm = wish->occupant->vm;
	const struct guest_node *guest = wish->occupant->guest;
	const struct idset *nodes = &wish->node_set;
	struct commands *lines = add_form(
		wish, "libvirt",
		xasprintf(
			"run \"virsh edit %s\", and merge these lines in, each in place of its like",
			name));
	struct idset allowed = vm->cpuset_nodes;
	int count = (int)guest->nr_vcpus;

	if (!is_guest_part(wish->occupant))
		commands_add(lines, "<vcpu placement='static' cpuset='%s'%s>%d</vcpu>", wish->cpus,
			     vm->most_vcpus > count ? PHRASE(" current='%d'", count) : "",
			     MAX(vm->most_vcpus, count));
	/* A <vcpupin> that is there would overrule <vcpu>. */
	add_libvirt_pins(wish, lines);
	commands_add(lines, "<numatune>");
	if (!is_guest_part(wish->occupant)) {
		commands_add(lines, "  <memory mode='%s' nodeset='%s'/>", mode, IDS(nodes));
	} else if (!idset_is_empty(&allowed) && !idset_is_within(nodes, &allowed)) {
		idset_add_all(&allowed, nodes);
		commands_add(lines, "  <memory mode='strict' nodeset='%s'/>", IDS(&allowed));
	}
	if (is_guest_part(wish->occupant))
		commands_add(lines, "  <memnode cellid='%d' mode='%s' nodeset='%s'/>", guest->id,
			     mode, IDS(nodes));
	commands_add(lines, "</numatune>");
}

/* A list within one of Proxmox's properties has semicolons. */
static char *proxmox_list(const struct idset *set)
{
	char *list = idset_format(set);

	for (char *comma = list; (comma = strchr(comma, ','));)
		*comma = ';';
	return list;
}

static void add_proxmox_form(struct wish *wish, const char *name, const char *mode)
{
	const struct guest_node *guest = wish->occupant->guest;
	bool is_part = is_guest_part(wish->occupant);
	char *nodes AUTO_FREE = proxmox_list(&wish->node_set), *list AUTO_FREE = NULL;
	char *text = is_part ? xasprintf("let a hookscript pin these vCPUs to CPUs %s, and run",
					 wish->cpus) :
			       xstrdup("run");
	struct idset vcpus = {};

	for (size_t i = 0; i < guest->nr_vcpus; i++)
		idset_add(&vcpus, guest->vcpus[i].id);
	list = proxmox_list(&vcpus);
	commands_add(add_form(wish, "proxmox", text),
		     "qm set %s%s%s --numa 1 --numa%d 'cpus=%s,hostnodes=%s,memory=%lld,policy=%s'",
		     name, is_part ? "" : " --affinity ", is_part ? "" : wish->cpus, guest->id,
		     list, nodes, (long long)(guest->bytes / MIB), mode);
}

static void add_qemu_form(struct wish *wish, const char *mode)
{
	char *nodes AUTO_FREE = NULL;
	char *text = xasprintf(
		"have what starts it pin these vCPUs to CPU%s %s, and give their memory backend",
		PLURAL(idset_count(&wish->cpu_set)), wish->cpus);

	idset_for_each(node, &wish->node_set)
		text_append(&nodes, "host-nodes=%d,", node);
	commands_add(add_form(wish, "qemu", text), "%spolicy=%s", nodes, mode);
}

static void add_guest_form(struct wish *wish)
{
	const struct service *service = wish->service;
	const char *policy = service->nr_mappings ? service->mappings->policy : NULL;
	const char *known_as = name_for_commands(service->cgroup, service->unit);
	char *name AUTO_FREE = text_quoted(known_as ?: "NAME");
	/* Whoever has bound a guest wants that, as for huge pages or a promise to a customer. */
	bool binds = !wish->interleaves && policy && strstr(policy, "bind");

	if (wish->manager->form == FORM_LIBVIRT)
		add_libvirt_form(wish, name, binds ? "strict" : mode_of(wish));
	else if (wish->manager->form == FORM_PROXMOX)
		add_proxmox_form(wish, name, binds ? "bind" : mode_of(wish));
	else
		add_qemu_form(wish, binds ? "bind" : mode_of(wish));
}

struct lasting *lasting_forms(const struct plan *plan, const struct occupant *occupant,
			      size_t *count)
{
	struct idset nodes = plan_nodes_of(plan, occupant), cpus = plan_cpus_of(plan, occupant);
	const struct service *service = occupant->service;
	struct idset allowed = service->cpuset_nodes;
	struct wish wish = {
		.host = plan->host,
		.occupant = occupant,
		.service = service,
		.manager = manager_of(service->cgroup),
		.cpu_set = cpus,
		.node_set = nodes,
		.cpus = idset_format(&cpus),
		.nodes = idset_format(&nodes),
		.needs_more_cpus = idset_count(&service->cpuset_cpus) &&
				   !idset_is_within(&cpus, &service->cpuset_cpus),
		.interleaves = idset_count(&nodes) > 1,
	};

	occupants_for_each(other, plan)
		wish.shares_unit |= other->service->pid != service->pid && other->is_large &&
				    !strcmp(other->service->unit, service->unit);
	if (idset_count(&allowed) && !idset_is_within(&nodes, &allowed)) {
		idset_add_all(&allowed, &nodes);
		wish.cpuset_nodes = idset_format(&allowed);
	}
	if ((occupant->chosen || occupant->restart_sites || occupant->hold == HOLD_POLICY ||
	     occupant->hold == HOLD_PINNED || occupant->hold == HOLD_TOO_LARGE ||
	     occupant->hold == HOLD_EVEN) &&
	    idset_count(&nodes) && idset_count(&cpus)) {
		if (occupant->guest && !wish.manager->has_container_id)
			add_guest_form(&wish);
		else
			add_forms(&wish);
	}
	free(wish.cpus);
	free(wish.nodes);
	free(wish.cpuset_nodes);
	*count = wish.count;
	return wish.forms;
}

void lasting_free(struct lasting *forms, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(forms[i].text);
		commands_free(&forms[i].lines);
	}
	free(forms);
}
