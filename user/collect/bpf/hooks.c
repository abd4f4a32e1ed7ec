// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/probe.h"

/* clang-format off */
#define TRACEPOINT(program, name) { program, name, true }
#define TRACEPOINT_WITH(program, name, arguments) { program, name, true, arguments }
#define FUNCTION(program, name, arguments) { program, name, false, arguments }
#define RETURN_OF(program, name, arguments) { program, name, false, arguments, true }

/*
 * Hooks attach in this order. The hook that stops a timer comes before the one that
 * starts it, so that a stall during the attaching cannot leave its timer running.
 */
const struct hook hooks[] = {
	{ FEATURE_TASKS, { TRACEPOINT("task_exited", "sched_process_exit") } },
	{ FEATURE_TASKS, { TRACEPOINT("task_forked", "sched_process_fork") } },
	{ FEATURE_TASKS, { TRACEPOINT("task_renamed", "task_rename") } },
	{ FEATURE_TASKS, { TRACEPOINT("cgroup_changed", "cgroup_attach_task") }, IF_PRESENT },

	{ FEATURE_ALLOCATIONS, { TRACEPOINT_WITH("page_allocated", "mm_page_alloc", 4) } },
	{ FEATURE_WANTED_NODE, { FUNCTION("slow_path_began", "wake_all_kswapds", 3) }, IF_POSSIBLE },
	{ FEATURE_BULK, { RETURN_OF("bulk_array", "alloc_pages_bulk_noprof", 5),
			  RETURN_OF("bulk_with_list", "alloc_pages_bulk_noprof", 6),
			  RETURN_OF("bulk_with_list", "__alloc_pages_bulk", 6) } },
	{ FEATURE_PAGE_CACHE, { TRACEPOINT("cache_added", "mm_filemap_add_to_page_cache") } },
	{ FEATURE_SHARED_MEMORY, { FUNCTION("shared_added", "shmem_add_to_page_cache", 0) } },

	{ FEATURE_NODE_RECLAIM, { TRACEPOINT("node_reclaim_ended", "mm_vmscan_node_reclaim_end") } },
	{ FEATURE_NODE_RECLAIM,
	  { TRACEPOINT_WITH("node_reclaim_began", "mm_vmscan_node_reclaim_begin", 3) } },
	{ FEATURE_PROACTIVE, { RETURN_OF("proactive_ended", "user_proactive_reclaim", 0) }, IF_PRESENT },
	{ FEATURE_PROACTIVE, { FUNCTION("proactive_began", "user_proactive_reclaim", 0) }, IF_PRESENT },
	{ FEATURE_SKIPS, { FUNCTION("node_reclaim_considered", "node_reclaim", 3) } },
	{ FEATURE_DIRECT_RECLAIM,
	  { TRACEPOINT("direct_reclaim_ended", "mm_vmscan_direct_reclaim_end") } },
	{ FEATURE_DIRECT_RECLAIM,
	  { TRACEPOINT("direct_reclaim_began", "mm_vmscan_direct_reclaim_begin") } },
	{ FEATURE_MEMCG_RECLAIM,
	  { TRACEPOINT("memcg_reclaim_ended", "mm_vmscan_memcg_reclaim_end") } },
	{ FEATURE_MEMCG_RECLAIM,
	  { TRACEPOINT("memcg_reclaim_began", "mm_vmscan_memcg_reclaim_begin") } },
	{ FEATURE_MEMCG_SLEEP, { RETURN_OF("over_high_ended", "__mem_cgroup_handle_over_high", 0),
				 RETURN_OF("over_high_ended", "mem_cgroup_handle_over_high", 0) } },
	{ FEATURE_MEMCG_SLEEP, { FUNCTION("over_high_began", "__mem_cgroup_handle_over_high", 0),
				 FUNCTION("over_high_began", "mem_cgroup_handle_over_high", 0) } },
	{ FEATURE_COMPACTION, { RETURN_OF("compaction_ended", "try_to_compact_pages", 6) } },
	{ FEATURE_COMPACTION,
	  { TRACEPOINT("compaction_began", "mm_compaction_try_to_compact_pages") } },
	{ FEATURE_NUMA_SCAN, { RETURN_OF("scan_ended", "task_numa_work", 0) } },
	{ FEATURE_NUMA_SCAN, { FUNCTION("scan_began", "task_numa_work", 0) } },
	{ FEATURE_SWAP_IN, { RETURN_OF("swap_fault_ended", "do_swap_page", 1) } },
	{ FEATURE_SWAP_IN, { FUNCTION("swap_fault_began", "do_swap_page", 1) } },

	{ FEATURE_KSWAPD, { TRACEPOINT_WITH("kswapd_woken", "mm_vmscan_wakeup_kswapd", 4) } },
	{ FEATURE_KSWAPD_SHARES, { FUNCTION("pages_taken", "folio_batch_move_lru", 2),
				   FUNCTION("pages_taken", "pagevec_lru_move_fn", 3),
				   FUNCTION("pages_taken", "__pagevec_lru_add", 1) } },
	{ FEATURE_EVICTIONS, { TRACEPOINT("cache_deleted", "mm_filemap_delete_from_page_cache") } },
	{ FEATURE_EVICTIONS, { TRACEPOINT("reclaim_worked", "mm_vmscan_write_folio"),
			       TRACEPOINT("reclaim_worked", "mm_vmscan_writepage") } },
	{ FEATURE_SLAB, { FUNCTION("slab_freed", "__free_slab", 0),
			  FUNCTION("slab_freed", "discard_slab", 2) } },
	{ FEATURE_SLAB, { TRACEPOINT("slab_shrunk", "mm_shrink_slab_end") } },
	{ FEATURE_SCANS, { TRACEPOINT("reclaim_worked", "mm_vmscan_lru_shrink_inactive") } },
	{ FEATURE_SCANS, { TRACEPOINT_WITH("batch_began", "mm_vmscan_lru_isolate", 7),
			   TRACEPOINT_WITH("batch_began_in_mode", "mm_vmscan_lru_isolate", 8) } },
	{ FEATURE_SWAP_OWNER, { FUNCTION("page_unmapped", "try_to_unmap_one", 4) } },
	{ FEATURE_REFAULTS, { FUNCTION("cache_refaulted", "workingset_refault", 2) } },
	{ FEATURE_CACHE_USE, { RETURN_OF("file_was_read", "filemap_read", 3),
			       RETURN_OF("file_was_read", "generic_file_buffered_read", 3) } },
	{ FEATURE_CACHE_USE, { RETURN_OF("file_was_spliced", "filemap_splice_read", 5) }, IF_PRESENT },
	{ FEATURE_OOM, { FUNCTION("oom_killed", "oom_kill_process", 0) } },
	{ FEATURE_FAILURES, { FUNCTION("allocation_failed", "warn_alloc", 4) } },
	{ FEATURE_HUGETLB, { RETURN_OF("hugetlb_faulted_for_mm", "__alloc_hugetlb_folio", 4),
			     RETURN_OF("hugetlb_faulted", "alloc_hugetlb_folio", 3),
			     RETURN_OF("hugetlb_faulted", "alloc_huge_page", 3) } },
	{ FEATURE_HUGETLB, { RETURN_OF("hugetlb_reserved", "hugetlb_reserve_pages", 5) } },

	{ FEATURE_MIGRATION_CALLS, { TRACEPOINT("migration_ended", "mm_migrate_pages") } },
	{ FEATURE_MIGRATION_CALLS, { TRACEPOINT_WITH("migration_began", "mm_migrate_pages_start", 2),
				     FUNCTION("migration_entered", "migrate_pages", 6) } },
	{ FEATURE_MIGRATIONS, { FUNCTION("page_moved", "folio_migrate_flags", 2),
				FUNCTION("page_moved", "migrate_page_states", 2) } },
	{ FEATURE_MIGRATION_OWNER, { FUNCTION("page_remapped", "remove_migration_pte", 4) } },
	{ FEATURE_HINT_FAULTS, { FUNCTION("hint_fault", "task_numa_fault", 4) } },
	{ FEATURE_MAPPING_FAULTS, { FUNCTION("mapping_faulted", "mpol_misplaced", 3) } },

	{ FEATURE_SCHEDULER, { TRACEPOINT_WITH("task_moved", "sched_move_numa", 3) } },
	{ FEATURE_SCHEDULER, { TRACEPOINT_WITH("tasks_swapped", "sched_swap_numa", 4) } },
	{ FEATURE_SCHEDULER, { TRACEPOINT_WITH("task_stuck", "sched_stick_numa", 4) } },
	{ FEATURE_CPU_TIME, { FUNCTION("timer_ticked", "update_process_times", 0) } },
};
/* clang-format on */

const size_t nr_hooks = ARRAY_SIZE(hooks);
_Static_assert(ARRAY_SIZE(hooks) <= MAX_HOOKS, "raise MAX_HOOKS");
