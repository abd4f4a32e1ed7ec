/* SPDX-License-Identifier: GPL-2.0-only */
/* The records that the BPF programs and user space share. */
#pragma once

#include <linux/types.h>

#define NODE_IDS 1024
#define CPU_IDS 8192
#define NO_NODE 0xfff
#define COMM_SIZE 16

/* No kernel's BTF has these. They are checked at the start. */
#define GFP_MOVABLE 0x08
#define PF_MEMALLOC 0x00000800
#define PF_KSWAPD 0x00020000
#define PF_KTHREAD 0x00200000

/* Multiplying by this spreads a number's bits, for hashing. */
#define GOLDEN_RATIO 0x61c8864680b583ebULL

/*
 * Everything measured is a counter in one of these series. After each are the
 * fields of its key; the others are 0. user/model/series.c gives them names.
 */
enum series {
	SERIES_ALLOCATIONS, /* kind, cause: remote_reason, flag: after reclaim, node, peer: wanted,
			       cpu_node */
	SERIES_STALLS, /* kind: reclaimer, node: histogram bucket */
	SERIES_PRESSURE, /* kind: reclaimer, cause: room, flag: huge, node, peer: roomiest other */
	SERIES_RECLAIMED, /* as above, but flag: reclaim_action and RECLAIMED_*; id: the file */
	SERIES_SKIPS, /* cause: skip_cause, node */
	SERIES_CONTENTS, /* kind: content, flag: movable, node */
	/*
	 * cause: room, node, peer: roomiest other. The rest is about the culprit, whose row is
	 * the id. kind: reclaimer, flag: its room and SWAPPED_FOR_HUGE, cpu_node: its peer.
	 */
	SERIES_SWAPPED_OUT,
	SERIES_MIGRATIONS, /* kind: migration_reason, flag: MOVE_*, node: to, peer: from */
	SERIES_MIGRATION_CALLS, /* kind: migration_reason */
	SERIES_MIGRATION_FAILURES, /* kind: migration_reason */
	SERIES_HINT_FAULTS, /* flag: remote */
	SERIES_SCHEDULER, /* kind: scheduler_event */
	SERIES_TASK_MOVES, /* node: to, peer: from */
	SERIES_CPU_TIME, /* node; count is timer ticks */
	SERIES_KSWAPD, /* node; count is wake-ups; for the whole machine */
	SERIES_WAKERS, /* node; for any task, target or not */
	SERIES_FILES, /* flag: file_event, node; id: the file */
	/*
	 * flag: by a task that is no target, node: evicted from; id: the file. Its counter has the
	 * steps back within the file in ns, and one more than the lowest and the highest index in
	 * min_free_bytes and max_ns.
	 */
	SERIES_REFAULTS,
	SERIES_HUGETLB, /* kind: hugetlb_event, node, cpu_node */
	SERIES_FAILURES, /* kind: failed_request, cause: obstacle, flag: order, node, peer: one with
			  * room
			  */
	SERIES_ENDINGS, /* flag: the user named the process, cpu_node: signal, peer: exit status */
	SERIES_ALL_MIGRATED, /* kind: migration_reason; for any task, target or not */
	SERIES_ALL_KILLS, /* kind: oom_constraint; the same */
	SERIES_CONFINEMENTS, /* kind: confinement, node */
	SERIES_STREAMING_STALLS, /* kind: reclaimer */
	SERIES_CACHE_READS, /* node: of the cache, cpu_node; count is samples, bytes an estimate */
	NR_KERNEL_SERIES,
};

/* The bytes that a target got back from swap. Only the collector's own accounts use it. */
#define SERIES_SWAPPED_IN 63

/* Further bits of a key's flag, which the collector takes out again. */
#define RECLAIMED_ACTION_MASK 7
#define RECLAIMED_FOR_HUGE 8
#define RECLAIMED_FOR_BYSTANDER 16 /* the row names the culprit, but is not charged */
#define SWAPPED_FOR_HUGE 8
#define MOVE_RETURNS 1
#define MOVE_OF_OWN_PAGE 2 /* the row has the page mapped, and did not just move it */

enum allocation_kind { KIND_USER, KIND_KERNEL, KIND_MIGRATION };
enum content { CONTENT_ANONYMOUS, CONTENT_CACHE, CONTENT_SHARED };
enum reclaim_action {
	ACTION_DROPPED,
	ACTION_WRITTEN,
	ACTION_SWAPPED,
	ACTION_SLAB,
	ACTION_DEMOTED,
	/* The collector turns these into others. */
	ACTION_SCANNED,
	ACTION_LATE_SLAB, /* freed by RCU, so that the stall's own figure lacks it */
};
enum hugetlb_event { HUGETLB_FAULT, HUGETLB_RESERVATION };
enum file_event { FILE_LOADED, FILE_EVICTED, FILE_REFAULTED };
enum scheduler_event { SCHEDULER_MOVE, SCHEDULER_SWAP, SCHEDULER_STICK };

/* No series of a scope. flag: remote; id: the mapping's start; the row is ROW_NAMED and the PID. */
#define SERIES_MAPPING_FAULTS 62

enum remote_reason {
	REASON_UNKNOWN,
	REASON_POLICY,
	REASON_CPUSET,
	REASON_MEMORYLESS,
	REASON_SHORT,
	REASON_OTHER,
	REASON_PASSED_OVER, /* in a key, an enum passing_cause is added to it */
};

/* Why the allocator went elsewhere although the wanted node had room. */
enum passing_cause {
	PASSED_UNKNOWN,
	PASSED_DIRTY_LIMIT,
	PASSED_KSWAPD_AWAKE,
	PASSED_KSWAPD_FOR_HUGE, /* the same, and a request for a huge page woke it */
	PASSED_BOOST,
	PASSED_FRAGMENTED,
};

/* What failed, and what stood in its way. */
enum failed_request {
	FAILED_KERNEL,
	FAILED_USER,
	FAILED_POOL, /* a page to make a hugetlb pool larger */
	FAILED_HUGETLB_FAULT,
	FAILED_HUGETLB_RESERVATION,
};

enum obstacle {
	OBSTACLE_UNKNOWN,
	OBSTACLE_POLICY,
	OBSTACLE_CPUSET,
	OBSTACLE_ONE_NODE, /* __GFP_THISNODE */
	OBSTACLE_MOVABLE_ONLY,
	OBSTACLE_FRAGMENTATION,
	OBSTACLE_EXHAUSTED, /* no node had what was asked for */
	OBSTACLE_WITHHELD, /* the pool had the pages, but a limit or others' reservations kept them
			    */
};

enum reclaimer {
	STALL_NODE_RECLAIM,
	STALL_DIRECT_RECLAIM,
	STALL_MEMCG_RECLAIM,
	STALL_COMPACTION,
	STALL_NUMA_SCAN,
	STALL_SWAP_IN,
	STALL_NUMA_MIGRATION,
	STALL_MEMCG_SLEEP, /* the penalty for being over memory.high */
	NR_STALLS,
	RECLAIMER_KSWAPD = NR_STALLS,
	RECLAIMER_REQUEST, /* memory.reclaim, a node's reclaim file, MADV_PAGEOUT or DAMON */
};

/* Bucket 0 holds stalls under 1 us; bucket N those under 2^N us; the last one the rest. */
#define NR_BUCKETS 28

/* Whether another node had room when memory was reclaimed, and what kept it from being used. */
enum room {
	ROOM_UNKNOWN,
	ROOM_NONE,
	ROOM_ALLOWED,
	ROOM_BARRED_BY_POLICY,
	ROOM_BARRED_BY_CPUSET,
	ROOM_BARRED_BY_REQUEST, /* __GFP_THISNODE */
	ROOM_IRRELEVANT, /* a cgroup limit, a request to reclaim, or a boosted watermark */
	ROOM_FRAGMENTED, /* the node itself had room, but not in a block of the size asked for */
};

/* What keeps a task's memory off some node that it could well use, with or without room there. */
enum confinement {
	CONFINED_BY_NOTHING,
	CONFINED_BY_POLICY,
	CONFINED_BY_MAPPING, /* mbind() */
	CONFINED_BY_PREFERENCE, /* MPOL_PREFERRED_MANY, whose first try wakes kswapd */
	CONFINED_BY_CPUSET,
};

/* Where a key's cause is a room, the culprit's confinement is in the bits above it. */
#define KEY_CAUSE(room, confinement) ((room) | (confinement) << 3)
#define CAUSE_ROOM(cause) ((cause)&7)
#define CAUSE_CONFINEMENT(cause) ((cause) >> 3 & 7)

/* Why no node-reclaim pass ran on a node that was short. */
enum skip_cause {
	SKIP_UNKNOWN,
	SKIP_TOO_LITTLE,
	SKIP_CANNOT_BLOCK,
	SKIP_ALREADY_RECLAIMING,
	SKIP_OTHER_NODE,
	SKIP_LOCKED,
	SKIP_DIRTY_LIMIT,
	SKIP_KSWAPD_AWAKE,
};

/* Our own numbers: the kernel's move between versions. */
enum migration_reason {
	MOVED_UNKNOWN,
	MOVED_COMPACTION,
	MOVED_MEMORY_FAILURE,
	MOVED_MEMORY_HOTPLUG,
	MOVED_SYSCALL,
	MOVED_MBIND,
	MOVED_MISPLACED,
	MOVED_CONTIG_RANGE,
	MOVED_LONGTERM_PIN,
	MOVED_DEMOTION,
	MOVED_DAMON,
	NR_MIGRATION_REASONS,
};
#define KERNEL_REASONS 32

enum loss {
	LOST_COUNTS,
	LOST_STALL_LINES,
	LOST_OOM_KILLS,
	LOST_TASK_STATES,
	LOST_CHILDREN,
	LOST_NESTED,
	LOST_BULK_PAGES,
	LOST_WANTED_NODES,
	NR_KERNEL_LOSSES,
};

/* A counter's key without its row, packed so that the hot path compares one word. */
#define WHAT(series, kind, cause, flag, node, peer, cpu_node)                                    \
	((__u64)(node) | (__u64)(peer) << 12 | (__u64)(cpu_node) << 24 | (__u64)(series) << 36 | \
	 (__u64)(kind) << 42 | (__u64)(cause) << 48 | (__u64)(flag) << 54)
#define WHAT_NODE(what) ((what)&0xfff)
#define WHAT_PEER(what) ((what) >> 12 & 0xfff)
#define WHAT_CPU_NODE(what) ((what) >> 24 & 0xfff)
#define WHAT_SERIES(what) ((what) >> 36 & 0x3f)
#define WHAT_KIND(what) ((what) >> 42 & 0x3f)
#define WHAT_CAUSE(what) ((what) >> 48 & 0x3f)
#define WHAT_FLAG(what) ((what) >> 54 & 0x3f)

/* Whom a counter belongs to. Tasks and files have rows with ROW_NAMED set. */
#define ROW_NONE 0ULL /* not a target */
#define ROW_OTHER 1ULL /* those that did not fit */
#define ROW_INTERRUPTS 2ULL
#define ROW_MACHINE 3ULL
#define ROW_NAMED (1ULL << 62)

/*
 * The programs write to one of two epochs while user space empties the other.
 * The first word of every hash key has the epoch in its top bit.
 */
#define EPOCH_BIT (1ULL << 63)

struct counter_key {
	__u64 row;
	__u64 what;
	__u64 id; /* of something named in a table of its own, such as a file; otherwise 0 */
};

struct counter {
	__u64 count;
	__u64 bytes;
	__u64 ns;
	__u64 max_ns;
	__u64 min_free_bytes; /* on the key's peer; 0 until one is known */
};

/* For whom reclaim is running, and why. Working that out is costly, so it holds for a while. */
struct culprit {
	__u64 row; /* target or not; ROW_MACHINE if it is not known */
	__u64 what; /* the key of SERIES_RECLAIMED for a page that is dropped */
	__u64 free_bytes; /* on that key's peer */
	__u64 open_survey; /* of the other nodes, without the culprit's limits; 0 until needed */
	__s64 credit_bytes; /* how much more may be freed before it is worked out again */
	__u64 reclaim_state; /* the address of the task's, which differs with the kind of reclaim */
};

/* Each frequent program counts into a bank of its own on each CPU. The stalls share one. */
enum bank_id {
	BANK_ALLOC,
	BANK_CACHE,
	BANK_SHARED,
	BANK_EVICT,
	BANK_WRITE,
	BANK_REFAULT,
	BANK_STALL,
	BANK_HINT,
	BANK_TICK,
	BANK_OWNER, /* of pages that are moved or swapped */
	NR_BANKS,
};
#define BANK_INDEX(id, epoch) ((id)*2 + (epoch))
#define BANK_SLOTS 32

struct slot {
	struct counter_key key;
	struct counter value;
};

/* The file that a bank last counted a page of. Files are mostly read and evicted in long runs. */
struct last_file {
	__u64 mapping, id;
	__u64 node, slot; /* where that page was counted */
	__u64 next_index; /* after it, if it was read again */
	__u64 reclaimer; /* the kswapd that evicted it, ... */
	__u64 paid_pages; /* ... and for how many more its culprit has been charged in advance */
	__u64 more_pages; /* single ones like it, which are not yet in that slot */
};

/* What a pass of node reclaim was asked for. */
struct pass {
	__u32 gfp;
	__u16 node, order;
};

/*
 * Passes that free nothing can come by the hundred thousand a second. One of them is explained,
 * and for a moment those like it are only timed and added up here.
 */
struct storm {
	__u64 task, until_ns;
	struct pass pass;
	__u64 least_ns, most_ns; /* of that pass's bucket in the histogram */
	__u64 began_ns; /* of the pass that is running; 0 if none is */
	struct counter_key stall, pressure;
	struct counter sum; /* which belongs to both keys */
};

struct bank {
	__u64 task; /* the last task seen here, ... */
	__u64 row; /* ... its row, ... */
	__u64 generation; /* ... and the generation of its mark then */
	__u64 busy;
	__u64 bystander_row; /* the row that names that task if it is no target; 0 until needed */
	__u64 preempt_count_address; /* this CPU's, once it is known */
	__u64 flusher; /* the last task that put new pages on the LRU lists here */
	struct culprit culprit; /* of that task's own reclaim */
	struct last_file file;
	struct storm storm;
	struct slot slots[BANK_SLOTS];
};

/*
 * Most pages that a CPU takes from a node are like the one before: for the same task, with the
 * same flags and for the same reason. The first of such a run is counted in full, and the rest
 * here. Each CPU has a run for each node in each epoch.
 */
struct run {
	__u64 task, stamp;
	__u64 row, what;
	__u64 witness; /* the address of the kernel's count that each of the pages raises, ... */
	__u16 witnessed; /* ... and its value after the last one */
	__u16 wanted;
	__u32 doubts; /* for how many pages in a row no count rose */
	__u32 gfp; /* NO_GFP if no page may join */
	__u32 more_pages;
	__u64 last_page;
};
#define NO_GFP (~0U)
#define RUN_INDEX(node, epoch) ((node)*2 + (epoch))

/* The programs do this before they count any other page, and user space before it reads. */
static inline __attribute__((always_inline)) void bank_settle(struct bank *bank, __u64 page_bytes)
{
	struct counter *counter = &bank->slots[bank->file.slot % BANK_SLOTS].value;

	counter->count += bank->file.more_pages;
	counter->bytes += bank->file.more_pages * page_bytes;
	bank->file.more_pages = 0;
	if (bank->file.next_index > counter->max_ns)
		counter->max_ns = bank->file.next_index;
}

/* PIDs are those of numatrace's namespace, and 0 for a task outside it. */
struct task_name {
	__u64 process; /* unique, even when the PID is used again */
	__u64 cgroup_id;
	__u64 started_ns; /* of the process, by CLOCK_MONOTONIC */
	__u32 pid;
	__u32 tid;
	char comm[COMM_SIZE];
	char thread_comm[COMM_SIZE];
};

#define FILE_PATH_SIZE 256

#define DEVICE_MAJOR(device) ((device) >> 20)
#define DEVICE_MINOR(device) ((device)&0xfffff)

struct file_name {
	__u64 inode;
	__u32 device; /* in the kernel's encoding */
	__u32 length; /* of the path; 0 if it is not known whole */
	/* Components from the file up to its file system's root, each ended by a NUL. */
	char path[2 * FILE_PATH_SIZE];
};

#define STACK_DEPTH 48

/* Addresses, from the innermost call on. A size is negative if that stack could not be read. */
struct raw_stack {
	__s32 kernel_bytes, user_bytes;
	__u64 kernel[STACK_DEPTH], user[STACK_DEPTH];
};

/* With config.stacks, a struct raw_stack follows it. */
struct stall_event {
	__u64 end_ns;
	__u64 ns;
	__u64 freed_bytes;
	__u64 others_free_bytes;
	__u32 pid;
	__u32 tid;
	__u16 node;
	__u8 kind;
	__u8 order;
	char comm[COMM_SIZE];
};

enum oom_constraint { OOM_NONE, OOM_CPUSET, OOM_POLICY, OOM_MEMCG };

struct oom_event {
	__u64 time_ns;
	__u64 other_free_bytes;
	__u32 pid;
	__u32 victim_pid;
	__u16 other_node; /* the roomiest of the barred nodes, or NO_NODE */
	__u8 constraint;
	char comm[COMM_SIZE];
	char victim_comm[COMM_SIZE];
};

/* User space writes the question, runs an iterator over the tasks, and reads the answers. */
#define POLICY_QUESTIONS 16

struct policy_query {
	__u32 tid;
	__u32 count;
	__u64 addresses[POLICY_QUESTIONS];
	struct policy_answer {
		__u8 is_known;
		__u8 is_one_number; /* nodes[0] starts with a node's number, instead of a mask */
		__u8 allows_balancing; /* MPOL_F_NUMA_BALANCING */
		__u16 mode;
		__u64 nodes[NODE_IDS / 64];
	} answers[POLICY_QUESTIONS];
};

/* The values of the table of targets. */
#define TARGET_BY_DESCENT 1
#define TARGET_BY_NAME 2

enum target_kind { TARGET_MACHINE, TARGET_PIDS, TARGET_CGROUP };
enum grouping { BY_PROCESS, BY_THREAD, BY_CGROUP };
enum preempt_count_home { PREEMPT_HIDDEN, PREEMPT_PER_CPU, PREEMPT_IN_THREAD_INFO };

/* Set before loading and read-only after, so that the verifier drops unused code. */
struct config {
	__u64 cgroup_id;
	__u64 min_stall_ns;
	__s64 preempt_count_offset; /* from the CPU's run queue */
	__u32 cgroup_hierarchy; /* the id of one of cgroup v1; 0 for cgroup v2 */
	__u32 page_bytes;
	__u32 nr_nodes;
	__u16 node_mask; /* of the node in page->flags, once it is shifted down */
	__u8 target;
	__u8 grouping;
	__u8 follows_cgroups; /* the target or the rows depend on them */
	__u8 in_first_namespace; /* of PIDs, if /proc shows that. It spares the verifier work */
	__u8 page_shift;
	__u8 nodemask_bytes; /* as many as the highest node id needs */
	__u8 node_shift; /* of the node in page->flags; 0 if it has none */
	__u8 preempt_count_home;
	__u8 stall_events;
	__u8 stacks;
	__u8 files;
	__u8 sees_allocations;
	__u8 reads_numa_counts; /* the zones' own, which show the wanted node */
	__u8 sees_owners; /* remove_migration_pte() is hooked */
	__u8 samples_reads;
	__u8 moves_huge_pages_apart; /* the balancer does, without migrate_pages(): before 5.14 */
	__u8 counts_huge_page_as_one; /* the tracepoint mm_migrate_pages does: before 5.9 */
	__u8 reserving_returns_bool; /* hugetlb_reserve_pages() does, from 5.12 to 6.15 */
	__u16 argument_offsets[4]; /* of a function's first arguments, in struct pt_regs */
	__u8 migration_reasons[KERNEL_REASONS];
	__u16 node_ids[NODE_IDS];
};

/* Unlike the config, these are set after loading: it takes a program to learn them. */
struct gfp_masks {
	__u32 direct_reclaim;
	__u32 this_node;
	__u32 write; /* cache that is about to be dirtied */
	__u32 user; /* movable, and may block */
	/* Movable, and barred from the reserves. Readahead's large folios are only the first. */
	__u32 huge;
	__u32 has_fallback; /* __GFP_NOWARN */
	__u32 pool; /* movable, for one node, and worth trying hard: for a hugetlb pool */
};

#define NR_SIGHTINGS 32

/* What the programs saw of things whose answer user space knows. */
struct calibration {
	__u32 pipe_fd, node; /* from user space: whose inode and whose kswapd to look at */
	__u32 inode_gfp, own_flags, kswapd_flags;
	__u32 finds_own_context;
	__u64 watched_task; /* its allocations become sightings, until user space clears this */
	__u32 nr_sightings;
	struct sighting {
		__u32 gfp, order, node, wanted;
	} sightings[NR_SIGHTINGS];
};

/* A node's counts of allocations since the boot, as its numastat has them. */
struct numa_sums {
	__u64 hits, misses, foreign, local, other;
};

/* User space names the node, and each run of the program adds pages that it drew at random. */
struct cache_draw {
	__u32 node;
	__u32 cached, used;
};

#define ZONES_PER_NODE 4

struct node_state {
	__u64 pgdat; /* with the zones, found by find_nodes; 0 if that failed */
	__u64 zones[ZONES_PER_NODE];
	__u64 numa_counts[ZONES_PER_NODE][2]; /* per-CPU pointers to their foreign ones and hits */
	struct numa_sums sums; /* as sum_numa_counts last found them */
	/* The rest is user space's, and refreshed each time it reads the counters. */
	__u64 room_bytes; /* the node has room if more than this is free */
	__u64 sampled_free_bytes;
	__u32 sample_bytes; /* one taker is noted for each this many bytes that are taken */
	__u8 is_short; /* kswapd may soon have to work; the programs set it too */
	__u8 has_memory;
	__u8 has_cpus;
	__u8 is_for_all; /* it has CPUs, or cache shows that it is no device's own memory */
	__u8 is_movable_only;
	__u8 kswapd_is_for_huge; /* the programs set this whenever kswapd is woken */
	__u8 has_takers; /* and this while the node's drivers hold samples */
};

#define NR_TAKERS 256
#define NR_WAKERS 8

/* A task that took memory from a node or woke its kswapd, with the nodes that it may use. */
struct driver {
	__u64 row;
	__u64 bytes; /* that a taker stands for */
	__u32 gfp; /* of a waker's request */
	__u8 is_target;
	__u8 bound_by; /* the enum confinement that its policy is, if it has one */
	__u8 has_cpuset;
	__u64 policy[NODE_IDS / 64];
	__u64 cpuset[NODE_IDS / 64];
};

struct node_drivers {
	struct culprit culprit; /* for whom kswapd is working now */
	__s64 fresh_bytes; /* how much more may be charged to it before the nodes are looked at
			      again */
	struct culprit shrinker; /* for whom slab was last shrunk, ... */
	__u64 shrunk_ns; /* ... and when */
	__u64 last_waker; /* a row */
	__u64 last_taker; /* the leader of the threads */
	__u64 nr_taken; /* samples since the node became short */
	__u32 top, nr_unpaid; /* of the stack, which wraps around and so loses its oldest */
	__u16 unpaid[NR_TAKERS]; /* a stack of places among the takers, not yet charged */
	struct driver takers[NR_TAKERS]; /* the last samples, by nr_taken */
	struct driver wakers[NR_WAKERS]; /* by row */
};

/*
 * Looking a task up in a hash is too slow for the hot path. Instead it reads the task's
 * mark, which tells whether the row that the bank remembers still holds, and whether
 * the task may have a task_state. Tasks whose addresses hash alike share a mark.
 */
struct mark {
	__u32 generation; /* grows when a task's row may have changed */
	__u32 states; /* how many of the tasks have a task_state */
} __attribute__((aligned(8)));

#define NR_MARKS 4096
#define MARK_SHIFT 11 /* of a task's address */

struct shared {
	volatile __u32 epoch; /* 0 or 1 */
	__u32 cgroup_moves;
	__u8 apart[120]; /* every hook reads the above, so no mark may share its cache lines */
	struct mark marks[NR_MARKS];
};

/* What a task is in the middle of. Most tasks, most of the time, have none. */
#define TIMER_PROACTIVE NR_STALLS
#define NR_TIMERS (NR_STALLS + 1)
#define NR_STATES 8192

struct task_state {
	__u64 task; /* whose it is; 0 if the place is free */
	__u32 place; /* its index in the array */
	__u32 claims; /* not 0 while the place has an owner */
	__u64 row; /* ROW_NONE if the task is no target */
	__u64 began_ns[NR_TIMERS];
	__u64 stalled_at_begin_ns[NR_TIMERS];
	__u64 stalled_ns;
	__u32 open_timers; /* a bit each */
	__u32 sleeps_at_begin; /* of the last timer */
	struct counter amount; /* what is being counted, since a global function takes no pointer */

	/* The allocation that is under way, once it has failed to get a page at its first try. */
	__u64 failed_nodemask;
	__u16 failed_wanted;
	__u8 failed;
	__u8 has_reclaimed;

	/* Node reclaim for that allocation. */
	__u8 skip_known;
	__u8 skip_cause;
	__u16 skip_node;
	struct pass pass;

	/* The last survey of the other nodes, and the request that it was made for. */
	__u64 survey;
	__u64 survey_ns;
	__u64 survey_task;
	__u64 survey_nodemask;
	__u32 survey_gfp;
	__u32 survey_node;

	/* The policy of the mapping that the task is swapping in. */
	__u64 swap_in_policy;

	/* The batch of pages that reclaim is working on. */
	__u32 scanned_pages;
	__u32 demoted_pages;

	/* migrate_pages() can nest once, through reclaim or compaction. */
	__u64 migration_began_ns[2];
	__u8 migration_reason[2];
	__u8 migration_depth;
	/* A page that has moved. It is counted when the kernel maps it again for its owner. */
	__u64 moved_page;
	__u64 moved_what;
	__u64 moved_bytes;
};
