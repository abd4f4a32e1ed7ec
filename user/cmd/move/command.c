// SPDX-License-Identifier: GPL-2.0-only
/* numatrace move: check that the services can move, move them, and say what came of it. */
#include <ctype.h>
#include <numaif.h>

#include "cmd/command.h"
#include "model/words.h"
#include "place/estimate.h"
#include "place/mover.h"
#include "sys/process.h"
#include "util/text.h"
#include "util/units.h"

static struct {
	struct pids pids;
	struct idset cpus;
	struct move_order order;
} request;

static struct progress progress;

static int take_list(struct idset *set, const char *option, const char *text)
{
	if (!idset_parse_list(set, text) && idset_count(set))
		return 0;
	return fail(-EINVAL, "%s takes a list such as 1 or 0-3,8, not '%s'", option, text);
}

static int take_nodes(char *text)
{
	return take_list(&request.order.nodes, "--to", text);
}

static int take_cpus(char *text)
{
	return take_list(&request.cpus, "--cpus", text);
}

static int take_slow(char *text)
{
	struct move_order *order = &request.order;
	char *end;

	if (!strcmp(text, "all")) {
		order->lifts_all = true;
		return 0;
	}
	for (const char *at = text;; at = end + 1) {
		errno = 0;
		*APPEND(order->lifted, order->nr_lifted) = strtoull(at, &end, 16);
		if (errno || !isxdigit((unsigned char)*at) || (*end && *end != ','))
			return fail(-EINVAL,
				    "--slow takes all, or addresses such as 7f0240000000, not '%s'",
				    text);
		if (!*end)
			return 0;
	}
}

static const struct command_option options[] = {
	{ "pid", 'p', "PID...", "these processes, their forks, and all that share their pool",
	  .pids = &request.pids },
	{ "to", 0, "NODES", "move the memory to this node, or spread it over several",
	  .take = take_nodes },
	{ "cpus", 0, "CPUS", "first pin all of their threads to these CPUs", .take = take_cpus },
	{ "slow", 0, "WHICH", "also move slow memory: all, or mappings by their addresses",
	  .take = take_slow },
	{ "cache", 0, NULL, "also move the page cache of the files that they have open",
	  .flag = &request.order.with_cache },
	{ "code", 0, NULL, "move only the cached code of the program and its libraries",
	  .flag = &request.order.only_code },
	{},
};

static bool is_named_or_forked(void *context, const struct member *member)
{
	(void)context;
	while (member && !pids_have(&request.pids, member->pid))
		member = member->origin;
	return member;
}

/* A fork that somebody has placed apart is a service of its own. */
static bool has_named_member(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (pids_have(&request.pids, group->members[i]->pid))
			return true;
	return false;
}

static int check_lists(const struct host *host)
{
	idset_for_each(id, &request.order.nodes)
		if (!host_node(host, id) || !host_node(host, id)->total_bytes)
			return fail(-EINVAL, "--to: this machine has no memory on a node %d", id);
	idset_for_each(cpu, &request.cpus)
		if (host_node_of_cpu(host, cpu) == UNKNOWN)
			return fail(-EINVAL, "--cpus: this machine has no CPU %d online", cpu);
	return 0;
}

/* What the move of one service comes to, by its sample. */
struct cargo {
	int64_t bytes, huge_bytes; /* that change nodes, and the hugetlb pages among them */
	int64_t pinned_bytes; /* of those, how many must be pinned, since no others are left */
	struct placement room; /* that it takes from the nodes */
};

static void cargo_free(struct cargo *cargo)
{
	placement_free(&cargo->room);
}

static struct cargo cargo_of(const struct service *service, const struct host *host)
{
	struct placement all CLEANUP(placement_free) =
		service_movable_memory(host, service, &request.order, false);
	struct placement huge CLEANUP(placement_free) =
		service_movable_memory(host, service, &request.order, true);
	int count = idset_count(&request.order.nodes);
	struct cargo cargo = {};

	if (request.order.only_code)
		return cargo;
	idset_for_each(id, &request.order.nodes) {
		int64_t growth = all.bytes / count - placement_on(&all, id);
		int64_t huge_growth = huge.bytes / count - placement_on(&huge, id);
		/* As in a plan, what was not found needs room, and pinned memory does not. */
		int64_t more = (service->memory.unplaced_bytes - service->pinned_bytes) / count;

		cargo.bytes += MAX(growth, 0);
		cargo.huge_bytes += MIN(MAX(huge_growth, 0), MAX(growth, 0));
		placement_add(&cargo.room, id,
			      MAX(room_taken(growth - huge_growth + more, huge_growth,
					     placement_on(&service->free_huge, id)),
				  0));
	}
	cargo.pinned_bytes = MAX(service->pinned_bytes - (service_bytes(service) - cargo.bytes), 0);
	return cargo;
}

/* This adds the room that the service needs to what has been @promised to others. */
static int check_room(const struct service *service, const struct host *host,
		      struct placement *promised)
{
	struct cargo cargo CLEANUP(cargo_free) = cargo_of(service, host);
	char *pins AUTO_FREE = pins_words(service, &request.order.nodes);

	if (idset_count(&request.cpus) && cargo.pinned_bytes > service_bytes(service) / 2)
		return fail(-EBUSY, "--cpus would leave %s (%d) far from its memory. %s",
			    service->name, service->pid, pins);
	idset_for_each(id, &request.order.nodes) {
		int64_t room =
			room_now(host, host_node(host, id)).most_bytes - placement_on(promised, id);

		if (placement_on(&cargo.room, id) > room)
			return fail(
				-ENOMEM,
				"node %d has room for %s, but %s needs %s: more could push others into swap%s",
				id, BYTES(room), service->name,
				BYTES(placement_on(&cargo.room, id)),
				host->swaps_readily ?
					" (cache is room only with vm.swappiness below 100)" :
					"");
	}
	placement_add_all(promised, &cargo.room);
	return 0;
}

static int check_limits(const struct service *service)
{
	const struct idset *nodes = &service->cpuset_nodes, *cpus = &service->cpuset_cpus;

	if (!idset_is_empty(cpus) && !idset_is_within(&request.cpus, cpus))
		return fail(-EINVAL, "the cpuset of %s allows only CPUs %s", service->name,
			    IDS(cpus));
	if (idset_count(&request.cpus) && service->pins_threads)
		return fail(-EINVAL,
			    "%s (%d) has its threads pinned one by one, which --cpus would undo",
			    service->name, service->pid);
	if (!request.order.only_code && !idset_is_empty(nodes) &&
	    !idset_is_within(&request.order.nodes, nodes))
		return fail(-EINVAL, "the cpuset of %s allows memory only on nodes %s",
			    service->name, IDS(nodes));
	return 0;
}

static int pin(const struct service *service, int64_t listed_ns)
{
	char *list AUTO_FREE = idset_format(&request.cpus);
	int err = affinity_set_all(service->pids, service->nr_pids, listed_ns, &request.cpus);

	if (err)
		return fail(err, "cannot pin %s (%d): %s", service->name, service->pid,
			    strerror(-err));
	text_wrap(stdout, 0, "Pinned %s (%d) to CPU%s %s.", service->name, service->pid,
		  PLURAL(idset_count(&request.cpus)), list);
	return 0;
}

static void tell_progress(const struct move_result *so_far)
{
	char *words AUTO_FREE = progress_words(&progress, so_far->moved_bytes, now_ns());

	if (words)
		text_wrap(stderr, 0, "%s", words);
}

static void announce(const struct service *service, const struct host *host)
{
	struct cargo cargo CLEANUP(cargo_free) = cargo_of(service, host);
	int64_t ns = move_expected_ns(cargo.bytes, cargo.huge_bytes, host->page_bytes);
	char *duration AUTO_FREE = rough_duration(ns);

	progress = (struct progress){ cargo.bytes - cargo.pinned_bytes, now_ns() };
	fflush(stdout);
	if (ns >= PROGRESS_PERIOD_NS)
		text_wrap(stderr, 0, "Moving about %s of %s (%d), which should take about %s.",
			  BYTES(cargo.bytes), service->name, service->pid, duration);
}

/* Some pages are always under I/O, and so few do not make the move a failure. */
#define TOLERATED_PERCENT 5

static void print_what_was_done(const struct service *service, const struct move_order *order,
				const struct move_result *result)
{
	char *where AUTO_FREE = nodes_words(&order->nodes);
	char *text AUTO_FREE =
		xasprintf("Moved %s of %s (%d) to %s.",
			  result->moved_bytes ? BYTES(result->moved_bytes) : "nothing",
			  service->name, service->pid, where);

	if (result->common_bytes)
		text_append(&text, " Left %s that other services use too.",
			    BYTES(result->common_bytes));
	if (result->held_bytes)
		text_append(&text, " Left %s that its memory policy holds.",
			    BYTES(result->held_bytes));
	if (result->device_bytes)
		text_append(&text, " Left %s in a device's memory.", BYTES(result->device_bytes));
	if (result->slow_bytes)
		text_append(&text, " Left %s on a slow tier%s.", BYTES(result->slow_bytes),
			    order->lifts_all ? ", as its memory policy asks" :
			    order->nr_lifted ? "" :
					       "; --slow moves that too");
	for (size_t i = 0; i < result->surplus.count; i++)
		text_append(
			&text,
			" The hugetlb pool of node %d has grown by %s of surplus pages, which it "
			"gives back when the service frees them.",
			result->surplus.shares[i].node, BYTES(result->surplus.shares[i].bytes));
	if (result->surplus.count)
		text_append(&text, " The pools that the pages left keep their size.");
	text_wrap(stdout, 0, "%s", text);
	fflush(stdout);
}

static void complain_of_pages(const struct service *service, const struct move_order *order,
			      const struct move_result *result)
{
	char *pins AUTO_FREE = pins_words(service, &order->nodes);

	if (result->err != -ENOMEM && service->pinned_bytes >= result->failed_bytes / 2)
		complain("%s could not be moved. %s", BYTES(result->failed_bytes), pins);
	else
		complain("%s could not be moved: %s", BYTES(result->failed_bytes),
			 result->err == -ENOMEM ? "the node has no room, or no huge pages" :
			 result->err == -EBUSY ? "the pages are under I/O, or a driver holds them" :
						 strerror(-result->err));
}

/* Returns a negative errno if the move counts as a failure. */
static int report_result(const struct service *service, const struct move_order *order,
			 const struct move_result *result)
{
	print_what_was_done(service, order, result);
	if (result->failed_bytes)
		complain_of_pages(service, order, result);
	if (result->pool_err)
		return fail(result->pool_err, "cannot give a hugetlb pool its old size again: %s",
			    strerror(-result->pool_err));
	if (result->stopped == STOPPED_BY_SWAPPING)
		return fail(
			-ENOMEM,
			"stopped, because the kernel began to swap on node %d instead of evicting "
			"cache: free some memory there or lower vm.swappiness, and run this again",
			result->full_node);
	if (result->stopped)
		return fail(-ENOMEM, "stopped, because node %d has no more room",
			    result->full_node);
	return result->failed_bytes > service_bytes(service) / 100 * TOLERATED_PERCENT ?
		       result->err :
		       0;
}

static int move_group(struct survey *survey, const struct group *group,
		      const struct service *service)
{
	struct move_result result = {};
	int err = idset_count(&request.cpus) ? pin(service, survey->table.read_ns) : 0, failure;

	if (err)
		return err;
	announce(service, survey->host);
	err = move_memory(survey, group, service, &request.order, &result);
	if (err)
		complain("cannot see all pages of %s (%d): %s", service->name, service->pid,
			 strerror(-err));
	failure = report_result(service, &request.order, &result);
	placement_free(&result.surplus);
	return failure ?: err;
}

static bool has_mapping_at(struct service *const *services, size_t count, uint64_t address)
{
	for (size_t s = 0; s < count; s++)
		for (size_t i = 0; services[s] && i < services[s]->nr_mappings; i++)
			if (address - services[s]->mappings[i].start <
			    (uint64_t)services[s]->mappings[i].length)
				return true;
	return false;
}

static int check_addresses(struct service *const *services, size_t count)
{
	for (size_t i = 0; i < request.order.nr_lifted; i++)
		if (!has_mapping_at(services, count, request.order.lifted[i]))
			return fail(-EINVAL, "--slow: none of the large mappings is at %llx",
				    (unsigned long long)request.order.lifted[i]);
	return 0;
}

/* All services are checked before any is changed. */
static int move_all(const struct host *host)
{
	struct survey survey CLEANUP(survey_free) = { host, .is_target = is_named_or_forked,
						      .read_policies = policies_from_numa_maps };
	struct service **services AUTO_FREE = NULL;
	struct placement promised CLEANUP(placement_free) = {};
	int found = 0, err = 0;

	survey_take(&survey);
	survey.table.distrusts_forks = true;
	services = xcalloc(survey.table.groups.count + 1, sizeof(struct service *));
	for (size_t i = 0; !err && i < survey.table.groups.count; i++) {
		if (has_named_member(&survey.table.groups.items[i]))
			services[i] = survey_sample(&survey, i);
		if (!services[i])
			continue;
		found++;
		err = check_limits(services[i]) ?: check_room(services[i], host, &promised);
	}
	if (found && !err)
		err = check_addresses(services, survey.table.groups.count);
	for (size_t i = 0; i < survey.table.groups.count; i++) {
		if (!err && services[i])
			err = move_group(&survey, &survey.table.groups.items[i], services[i]);
		service_put(services[i]);
	}
	return found ? err : fail(-ESRCH, "-p names no living process that has memory of its own");
}

static int run_move(int count, char **operands)
{
	struct host host CLEANUP(host_free) = {};

	if (count)
		return fail(STATUS_USAGE, "move takes no '%s': see --help", *operands);
	if (!request.pids.count || !idset_count(&request.order.nodes))
		return fail(STATUS_USAGE, "move needs -p PID and --to NODES: see --help");
	request.order.on_step = tell_progress;
	host_read(&host, "");
	if (check_lists(&host))
		return STATUS_USAGE;
	if (process_keep_living(request.pids.items, &request.pids.count))
		return STATUS_FAILED;
	if (move_pages(0, 0, NULL, NULL, NULL, MPOL_MF_MOVE_ALL))
		return fail(STATUS_FAILED, "cannot move pages: %s",
			    errno == EPERM ? "that needs root: use sudo" : strerror(errno));
	return move_all(&host) ? STATUS_FAILED : STATUS_DONE;
}

const struct command move_command = {
	.name = "move",
	.summary = "move a running service to a node, as a cure or a plan says",
	.usage = "Usage: numatrace move -p PID... --to NODES [OPTIONS]\n"
		 "\n"
		 "Move all of a service's memory, with shared pages that none of its processes\n"
		 "has mapped. What another service uses too stays where it is, and so does what\n"
		 "is on a slow memory tier or in a GPU's memory. Needs root.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace move -p $(pidof postgres) --cpus 16-31 --to 1\n"
		    "  sudo numatrace move -p $(pidof mysqld) --to 0-1\n",
	.options = options,
	.run = run_move,
};
