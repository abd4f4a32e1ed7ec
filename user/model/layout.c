// SPDX-License-Identifier: GPL-2.0-only
#include "model/layout.h"

#include "model/finding.h"
#include "model/interval.h"

#include <limits.h>

#define LAST_UNIX_S 253402300799LL /* of the year 9999 */
#define NODE_FIGURE NUMBER_OR_NULL, .max = MAX_FIGURE / MAX_NODES

/* Each list defines OWNER as the struct that it describes. */
#define OF(member, ...) OF_OWNER(OWNER, member, __VA_ARGS__)
#define OF_OWNER(...) FIELD(__VA_ARGS__)

/* clang-format off */
#define ENTRIES(type, member, count, name, list, ...) \
	{ name, type, offsetof(OWNER, member), sizeof(*((OWNER *)0)->member), \
	  .fields = (list), .count_offset = offsetof(OWNER, count), __VA_ARGS__ }
#define LIST(...) ENTRIES(FIELD_LIST, __VA_ARGS__)
/* Some of the owner's own members, which make an object in JSON. */
#define GROUP(name, list, ...) { name, FIELD_OBJECT, .fields = (list), __VA_ARGS__ }
#define GUARD(owner, member, ...) \
	.guard = { offsetof(owner, member), sizeof(((owner *)0)->member), __VA_ARGS__ }
#define IF(member) GUARD(OWNER, member)

static const struct field bare_pid[] = { { "", FIELD_NUMBER, .size = sizeof(int) }, {} };
static const struct field bare_text[] = { { "", FIELD_TEXT }, {} };

#define OWNER struct header
const struct field header_fields[] = {
	OF(started_unix_s, "started_unix_s", NUMBER_OR_NULL, .max = LAST_UNIX_S),
	OF(started_unix_ns, "started_unix_ns", NUMBER_OR_NULL, .max = 1LL << 62),
	OF(target, "target", NAME, target_kind_names),
	OF(title, "title", TEXT),
	OF(is_command, "command", FLAG),
	OF(by, "by", NAME, grouping_names),
	OF(stalls_only, "stalls_only", FLAG),
	OF(no_bpf, "no_bpf", FLAG),
	OF(host.kernel, "kernel", TEXT_OR_NULL),
	OF(host.page_bytes, "page_bytes", NUMBER_OR_NULL, .max = GIB),
	OF(host.sockets, "sockets", NUMBER_OR_NULL, .max = IDSET_SIZE),
	OF(host.numa_off, "numa_off", FLAG),
	OF(host.is_virtual, "virtual", FLAG),
	OF(host.hides_no_nodes, "hides_no_nodes", FLAG),
	OF(host.isolated_cpus, "isolated_cpus", SET),
	OF(host.swaps_readily, "swaps_readily", FLAG),
	OF(host.cores, "cores", TEXT_OR_NULL),
	OF(early_lru_gen, "early_lru_gen", FLAG),
	OF(memory_cgroup_v1, "memory_cgroup_v1", FLAG),
	OF(cpuset_cgroup_v1, "cpuset_cgroup_v1", FLAG),
	{},
};
#undef OWNER

#define OWNER struct unavailable
const struct field unavailable_fields[] = {
	OF(feature, "feature", TEXT),
	OF(reason, "reason", TEXT),
	{},
};
#undef OWNER

#define OWNER struct node
const struct field host_node_fields[] = {
	OF(id, "node", NUMBER, .max = NODE_IDS - 1),
	OF(total_bytes, "total_bytes", NODE_FIGURE),
	OF(free_bytes, "free_bytes", NODE_FIGURE),
	OF(cache_bytes, "cache_bytes", NODE_FIGURE),
	OF(reserve_bytes, "reserve_bytes", NODE_FIGURE),
	OF(tier, "tier", NUMBER_OR_NULL),
	OF(is_initiator, "initiator", FLAG),
	OF(latency_ns, "read_latency_ns", NUMBER_OR_NULL, .max = INT_MAX),
	OF(bytes_per_s, "read_bytes_per_s", NUMBER_OR_NULL),
	{},
};
#undef OWNER

#define OWNER struct owner
static const struct field owner_fields[] = {
	OF(name, "name", CHARS),
	OF(pid, "pid", NUMBER),
	OF(holding, "holding", NAME, holding_names),
	OF(bytes, "bytes", NUMBER, .max = MAX_FIGURE / MAX_NODES),
	{},
};
#undef OWNER

#define OWNER struct contents
#define HOLDING(which, name) OF(bytes[HOLDS_##which], name, NUMBER, .max = MAX_FIGURE / MAX_NODES)
const struct field contents_fields[] = {
	HOLDING(ANONYMOUS, "anonymous_bytes"),
	HOLDING(CACHE, "cache_bytes"),
	HOLDING(SHARED, "shared_bytes"),
	HOLDING(RECLAIMABLE_SLAB, "reclaimable_slab_bytes"),
	HOLDING(UNRECLAIMABLE_SLAB, "unreclaimable_slab_bytes"),
	HOLDING(PAGE_TABLES, "page_tables_bytes"),
	HOLDING(USED_HUGETLB, "used_hugetlb_bytes"),
	HOLDING(UNUSED_HUGETLB, "unused_hugetlb_bytes"),
	HOLDING(REST, "rest_bytes"),
	HOLDING(FREE, "free_bytes"),
	ENTRIES(FIELD_ARRAY, owners, nr_owners, "owners", owner_fields, .max = MAX_OWNERS,
		IF(nr_owners)),
	{},
};
#undef OWNER

#define OWNER struct node_sample
const struct field node_sample_fields[] = {
	OF(node, "node", NUMBER, .max = NODE_IDS - 1),
	OF(free_bytes, "free_bytes", NODE_FIGURE),
	OF(cache_bytes, "cache_bytes", NODE_FIGURE),
	OF(idle_cache_bytes, "idle_cache_bytes", NODE_FIGURE),
	OF(unwritten_bytes, "unwritten_bytes", NODE_FIGURE),
	OF(evicted_bytes, "evicted_bytes", NODE_FIGURE),
	OF(read_again_bytes, "read_again_bytes", NODE_FIGURE),
	OF(hits, "numa_hit", NODE_FIGURE),
	OF(misses, "numa_miss", NODE_FIGURE),
	OF(foreign, "numa_foreign", NODE_FIGURE),
	OF(local, "local_node", NODE_FIGURE),
	OF(other, "other_node", NODE_FIGURE),
	OF(contents.is_known, "contents", PRESENCE),
	OF(contents, "contents", OBJECT, .fields = contents_fields, IF(contents.is_known)),
	{},
};
#undef OWNER

#define OWNER struct stall
const struct field stall_fields[] = {
	OF(time_ns, "time_ns", NUMBER),
	OF(kind, "kind", NAME, reclaimer_names),
	OF(pid, "pid", NUMBER),
	OF(tid, "tid", NUMBER_OR_NULL),
	OF(comm, "comm", TEXT_OR_NULL),
	OF(node, "node", NODE),
	OF(order, "order", NUMBER_OR_NULL),
	OF(ns, "ns", NUMBER),
	OF(freed_bytes, "freed_bytes", NUMBER_OR_NULL),
	OF(others_free_bytes, "other_nodes_free_bytes", NUMBER_OR_NULL),
	{},
};
#undef OWNER

#define OWNER struct oom_kill
const struct field oom_kill_fields[] = {
	OF(time_ns, "time_ns", NUMBER),
	OF(constraint, "constraint", NAME, oom_constraint_names),
	OF(pid, "pid", NUMBER),
	OF(comm, "comm", TEXT),
	OF(victim_pid, "victim_pid", NUMBER),
	OF(victim_comm, "victim_comm", TEXT),
	OF(other_node, "other_node", NODE),
	OF(other_free_bytes, "other_free_bytes", NUMBER_OR_NULL),
	{},
};
#undef OWNER

#define OWNER struct setting_change
const struct field change_fields[] = {
	OF(time_ns, "time_ns", NUMBER),
	OF(from, "from", SETTING),
	OF(to, "to", SETTING),
	{},
};
#undef OWNER

#define OWNER struct clock_step
const struct field clock_step_fields[] = {
	OF(time_ns, "time_ns", NUMBER),
	OF(from_unix_ns, "from_unix_ns", NUMBER, .max = 1LL << 62),
	OF(to_unix_ns, "to_unix_ns", NUMBER, .max = 1LL << 62),
	{},
};
#undef OWNER

#define OWNER struct episode
static const struct field episode_fields[] = {
	OF(start_ns, "start_ns", NUMBER),
	OF(end_ns, "end_ns", NUMBER),
	OF(harm, "harm", NUMBER),
	OF(text, "text", TEXT_OR_NULL),
	{},
};
#undef OWNER

#define OWNER struct harm
static const struct field harm_fields[] = {
	OF(waited_ns, "waited_ns", NUMBER_OR_NULL),
	OF(evicted_bytes, "evicted_bytes", NUMBER_OR_NULL),
	OF(read_again_bytes, "read_again_bytes", NUMBER_OR_NULL),
	OF(swapped_bytes, "swapped_bytes", NUMBER_OR_NULL),
	OF(kills, "kills", NUMBER_OR_NULL),
	{},
};
#undef OWNER

#define OWNER struct finding
const struct field finding_fields[] = {
	OF(id, "id", TEXT),
	OF(severity, "severity", NAME, severity_names),
	LIST(pids.items, pids.count, "pids", bare_pid),
	OF(text, "text", TEXT),
	OF(advice, "advice", TEXT),
	LIST(commands.items, commands.count, "commands", bare_text, .is_optional = true),
	OF(is_timed, "episodes", PRESENCE),
	OF(harm, "harm", OBJECT, .fields = harm_fields, IF(is_timed)),
	LIST(caused_by.items, caused_by.count, "caused_by", bare_pid, IF(is_timed)),
	LIST(episodes, nr_episodes, "episodes", episode_fields, .max = MAX_ENTRIES, IF(is_timed)),
	OF(unlisted_episodes, "unlisted_episodes", NUMBER, IF(is_timed)),
	{},
};
#undef OWNER

/* A reader accepts no more, so that no sum of a service's figures can overflow. */
#define MAX_PARTS 4096
#define MAX_PART_BYTES (MAX_FIGURE / MAX_PARTS)
#define MAX_MAPPINGS 64

#define OWNER struct share
const struct field share_fields[] = {
	OF(node, "node", NUMBER, .max = MAX_NODES - 1),
	OF(bytes, "bytes", NUMBER, .max = MAX_PART_BYTES),
	{},
};
#undef OWNER

#define OWNER struct leader
static const struct field leader_fields[] = {
	OF(pid, "pid", NUMBER),
	OF(start_ticks, "start_ticks", NUMBER),
	{},
};
#undef OWNER

/* The members of a struct mapping_use, which is the owner's member @use. */
#define USE_OF_MEMORY(use) \
	OF(use.remote_bytes, "remote_bytes", NUMBER, .max = MAX_PART_BYTES), \
	OF(use.hot.unplaced_bytes, "unwatched_bytes", NUMBER), \
	OF(use.local_faults, "local_hint_faults", NUMBER_OR_NULL), \
	OF(use.remote_faults, "remote_hint_faults", NUMBER_OR_NULL), \
	OF(use.hot, "memory", PLACEMENT)
#define IF_HOT GUARD(struct service, use.state, .is_of_root = true)

#define OWNER struct service_mapping
static const struct field mapping_use_fields[] = {
	USE_OF_MEMORY(use),
	{},
};

static const struct field mapping_fields[] = {
	OF(kind, "kind", NAME, mapping_kind_names),
	OF(path, "path", TEXT_OR_NULL),
	OF(count, "count", NUMBER),
	OF(pid, "pid", NUMBER),
	OF(start, "start", NUMBER),
	OF(length, "length", NUMBER),
	OF(policy, "policy", TEXT_OR_NULL),
	OF(common_bytes, "common_bytes", NUMBER, .max = MAX_PART_BYTES),
	OF(remote_bytes, "remote_bytes", NUMBER, .max = MAX_PART_BYTES),
	OF(memory, "memory", PLACEMENT),
	OF(merged_bytes, "merged_bytes", NUMBER, .max = MAX_PART_BYTES, IF(merged_bytes)),
	OF(merged_remote_bytes, "merged_remote_bytes", NUMBER, .max = MAX_PART_BYTES,
	   IF(merged_bytes)),
	OF(is_guest_ram, "guest_node", PRESENCE),
	OF(guest_node, "guest_node", NUMBER, IF(is_guest_ram)),
	GROUP("hot", mapping_use_fields, IF_HOT),
	{},
};
#undef OWNER

#define OWNER struct service_code
static const struct field code_fields[] = {
	OF(path, "path", TEXT),
	OF(is_program, "program", FLAG),
	OF(file, "file", TEXT),
	OF(is_common, "common", FLAG),
	OF(serves_others, "serves_others", FLAG),
	OF(memory, "memory", PLACEMENT),
	{},
};
#undef OWNER

#define OWNER struct thread_group
static const struct field thread_fields[] = {
	OF(allowed_nodes, "allowed_nodes", SET),
	OF(node, "node", NUMBER, .max = MAX_NODES - 1),
	OF(threads, "count", NUMBER),
	OF(load, "millicpus", NUMBER),
	OF(pid, "pid", NUMBER, IF(pid)),
	{},
};
#undef OWNER

#define OWNER struct vcpu
static const struct field vcpu_fields[] = {
	OF(id, "vcpu", NUMBER, .max = IDSET_SIZE - 1),
	OF(tid, "tid", NUMBER),
	{},
};
#undef OWNER

#define OWNER struct guest_node
const struct field guest_node_fields[] = {
	OF(id, "guest_node", NUMBER),
	OF(bytes, "bytes", NUMBER),
	OF(allowed_cpus, "allowed_cpus", SET),
	OF(pins_each, "pins_each", FLAG),
	LIST(vcpus, nr_vcpus, "vcpus", vcpu_fields, .max = IDSET_SIZE),
	LIST(threads, nr_threads, "threads", thread_fields, .max = MAX_PARTS),
	{},
};
#undef OWNER

#define OWNER struct device_use
static const struct field device_use_fields[] = {
	OF(name, "name", TEXT),
	OF(address, "address", TEXT_OR_NULL),
	OF(kind, "kind", NAME, device_kind_names),
	OF(node, "node", NUMBER, .max = MAX_NODES - 1),
	OF(bytes_per_s, "bytes_per_s", NUMBER_OR_NULL, .max = MAX_PART_BYTES),
	{},
};
#undef OWNER

#define OWNER struct device_user
static const struct field device_user_fields[] = {
	OF(pid, "pid", NUMBER),
	LIST(uses, nr_uses, "devices", device_use_fields, .max = MAX_MAPPINGS),
	LIST(threads, nr_threads, "threads", thread_fields, .max = MAX_PARTS),
	OF(pins_threads, "pins_threads", FLAG),
	OF(memory, "memory", PLACEMENT),
	OF(pinned_bytes, "pinned_bytes", NUMBER),
	OF(moves_alone, "moves_alone", FLAG),
	{},
};
#undef OWNER

#define OWNER struct cpuset_limit
static const struct field limit_fields[] = {
	OF(folder, "folder", TEXT),
	OF(nodes, "nodes", SET),
	OF(has_bare_names, "noprefix", FLAG),
	{},
};
#undef OWNER

#define EVENT(event, name) OF(events[CPU_EVENT_##event], name, NUMBER_OR_NULL, .max = INT64_MAX)
#define OWNER struct service_use
static const struct field use_fields[] = {
	USE_OF_MEMORY(all),
	OF(state, "state", NAME, use_state_names),
	OF(problem, "problem", TEXT_OR_NULL),
	OF(method, "method", TEXT_OR_NULL),
	OF(watch_ns, "watch_ns", NUMBER),
	OF(samples, "samples", NUMBER),
	OF(hot_samples, "hot_samples", NUMBER),
	EVENT(CYCLES, "cycles"),
	EVENT(INSTRUCTIONS, "instructions"),
	EVENT(NODE_LOADS, "node_loads"),
	EVENT(NODE_LOAD_MISSES, "node_load_misses"),
	{},
};
#undef OWNER

#define OWNER struct service
static const struct field cpuset_fields[] = {
	OF(cpuset_cpus, "cpus", SET),
	OF(cpuset_nodes, "nodes", SET),
	OF(cpuset_is_v1, "v1", FLAG),
	OF(cpuset_barred_nodes, "barred_nodes", SET_OR_NULL),
	LIST(limits, nr_limits, "limits", limit_fields, .max = MAX_PARTS),
	{},
};

static const struct field slow_fields[] = {
	OF(slow_nodes, "nodes", SET),
	OF(demoted_bytes, "machine_demoted_bytes", NUMBER_OR_NULL),
	{},
};

static const struct field cache_fields[] = {
	OF(cache_bytes_per_s, "read_bytes_per_s", NUMBER),
	OF(cache.length, "open_bytes", NUMBER, .max = MAX_PART_BYTES),
	OF(rereads_cache, "rereads", FLAG),
	OF(cache.remote_bytes, "remote_bytes", NUMBER, .max = MAX_PART_BYTES),
	OF(cache.memory, "memory", PLACEMENT),
	{},
};

static const struct field free_huge_fields[] = {
	OF(free_huge, "memory", PLACEMENT),
	{},
};

const struct field service_fields[] = {
	OF(name, "name", TEXT),
	OF(unit, "unit", TEXT),
	OF(pid, "pid", NUMBER),
	OF(memory.unplaced_bytes, "unplaced_bytes", NUMBER),
	OF(swap_bytes, "swap_bytes", NUMBER),
	OF(pinned_bytes, "pinned_bytes", NUMBER_OR_NULL),
	OF(fresh_bytes, "fresh_bytes", NUMBER),
	OF(samples, "samples", NUMBER, .max = INT_MAX),
	OF(problem, "problem", TEXT_OR_NULL),
	OF(allowed_cpus, "allowed_cpus", SET),
	OF(peak_load, "peak_millicpus", NUMBER),
	OF(pins_threads, "pins_threads", FLAG),
	OF(neighbour_cpus, "neighbour_cpus", SET),
	OF(cgroup, "cgroup", TEXT_OR_NULL),
	OF(stopped_by, "stopped_by", TEXT_OR_NULL),
	OF(start_ticks, "start_ticks", NUMBER),
	OF(running_ns, "running_ns", NUMBER),
	LIST(pids, nr_pids, "pids", bare_pid, .max = MAX_ENTRIES),
	LIST(leaders, nr_leaders, "leaders", leader_fields, .max = MAX_ENTRIES),
	GROUP("free_huge_pages", free_huge_fields, IF(free_huge.count)),
	OF(memory, "memory", PLACEMENT),
	LIST(mappings, nr_mappings, "mappings", mapping_fields, .max = MAX_MAPPINGS),
	OF(doubtful_bytes, "doubtful_bytes", NUMBER, .max = MAX_PART_BYTES, IF(doubtful_bytes)),
	OF(local_faults, "local_hint_faults", NUMBER, IF(local_faults)),
	OF(remote_faults, "remote_hint_faults", NUMBER, IF(remote_faults)),
	GROUP("cache", cache_fields, IF(cache_bytes_per_s)),
	LIST(code, nr_code, "code", code_fields, .max = MAX_MAPPINGS),
	LIST(threads, nr_threads, "threads", thread_fields, .max = MAX_PARTS),
	LIST(neighbours, nr_neighbours, "neighbours", thread_fields, .max = MAX_PARTS),
	LIST(guest_nodes, nr_guest_nodes, "guest_nodes", guest_node_fields, .max = MAX_MAPPINGS,
	     IF(nr_guest_nodes)),
	OF(most_vcpus, "most_vcpus", NUMBER, IF(most_vcpus)),
	OF(ksm_saved_bytes, "ksm_saved_bytes", NUMBER, IF(ksm_saved_bytes)),
	GROUP("cpuset", cpuset_fields, IF(cpuset_nodes), .is_null_if_left_out = true),
	LIST(users, nr_users, "device_users", device_user_fields, .max = MAX_MAPPINGS, IF(nr_users)),
	OF(device_nodes, "device_nodes", SET, IF(device_nodes)),
	GROUP("slow", slow_fields, IF(slow_nodes)),
	OF(use, "hot", OBJECT, .fields = use_fields, IF_HOT),
	{},
};
#undef OWNER

#define OWNER struct row
const struct field row_fields[] = {
	OF(is_named, "named", FLAG, IF(is_named)),
	OF(is_untold, "untold", FLAG, IF(is_untold)),
	OF(age_ns, "age_ns", NUMBER, IF(age_ns)),
	OF(members, "sum_of", NUMBER, IF(members)),
	OF(limit_cgroup, "limit_cgroup", TEXT, IF(limit_cgroup)),
	OF(limit_bytes, "limit_bytes", NUMBER, IF(limit_cgroup)),
	{},
};

#define TASK OF(pid, "pid", NUMBER), OF(name, "comm", TEXT_OR_NULL)
#define PATH OF(name, "path", TEXT_OR_NULL)
const struct table_format table_formats[NR_TABLES] = {
	[TABLE_PROCESSES] = { "processes", HOME_SCOPE,
			      { TASK, OF(allowed_cpus, "allowed_cpus", TEXT_OR_NULL) } },
	[TABLE_THREADS] = { "threads", HOME_SCOPE, { TASK, OF(tid, "tid", NUMBER) } },
	[TABLE_CGROUPS] = { "cgroups", HOME_SCOPE,
			    { PATH, OF(inode, "id", NUMBER, .max = INT64_MAX) } },
	[TABLE_FILES] = { "files", HOME_FILE,
			  { PATH, OF(device, "device", TEXT),
			    OF(inode, "inode", NUMBER_OR_NULL, .max = INT64_MAX) } },
	/* Its sample adds the service_fields. */
	[TABLE_SERVICES] = { "services", HOME_SERVICE,
			     { OF(pid, "pid", NUMBER), OF(name, "name", TEXT), OF(is_gone, "gone", FLAG) } },
	[TABLE_LIMITS] = { "cgroup_limits", HOME_LIMIT,
			   { PATH, OF(inode, "id", NUMBER, .max = INT64_MAX) } },
	[TABLE_WAKERS] = { "kswapd_wakers", HOME_WAKER, { TASK } },
	[TABLE_DISPLACED] = { "displaced", HOME_SCOPE,
			      { TASK, OF(cause_pid, "cause_pid", NUMBER),
				OF(cause_name, "cause_comm", TEXT_OR_NULL),
				OF(path, "path", TEXT_OR_NULL) } },
};
/* clang-format on */
