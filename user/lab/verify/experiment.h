/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine as the experiments use it, and the running of a case on it. */
#pragma once

#include <signal.h>

#include "collect/child.h"
#include "lab/verify/case.h"
#include "sys/host.h"
#include "sys/pages.h"

/*
 * The settings that the experiments change, in the order in which they are put back. Writing a
 * dirty ratio zeroes the matching limit in bytes, so that limit must come after it.
 */
enum knob {
	KNOB_MODE,
	KNOB_UNMAPPED_RATIO,
	KNOB_SLAB_RATIO,
	KNOB_LRU_GEN,
	KNOB_BALANCING,
	KNOB_DEMOTION,
	KNOB_SWAPPINESS,
	KNOB_WATERMARK_BOOST,
	KNOB_PER_CPU_FRACTION,
	KNOB_DIRTY_RATIO,
	KNOB_DIRTY_BYTES,
	KNOB_BACKGROUND_RATIO,
	KNOB_BACKGROUND_BYTES,
	KNOB_WRITEBACK_PERIOD,
	NR_KNOBS,
};

struct saved_setting {
	const char *path;
	char *original; /* NULL where the kernel has no such setting */
};

/* Those of enum knob, and after them the others that the cases set. */
struct knobs {
	struct saved_setting *items;
	size_t count;
};

const char *knob_path(enum knob knob);

/* NULL if the setting could not be read. */
const char *knobs_original(const struct knobs *knobs, const char *path);

static inline bool knob_exists(const struct knobs *knobs, enum knob knob)
{
	return knobs->items[knob].original;
}

/* These complain and return a negative errno on failure. */

/* Undo the last case's settings, and set mode 0. @quiet turns off what would disturb a case. */
int knobs_reset(const struct knobs *knobs, bool quiet);
int knob_set(enum knob knob, int value);

struct bench_options {
	const char *dir;
	bool no_module, no_trace;
	bool once; /* a failure is not repeated */
	bool fresh_boot; /* nothing has changed the settings since the kernel booted */
};

/* A node or CPU that the machine lacks is UNKNOWN. */
struct bench {
	struct bench_options options;
	struct host host; /* with the settings as they were found */
	int home, home_cpu; /* the node under test */
	struct idset usable_cpus;
	int other; /* the nearest other node with memory */
	int remote_cpu;
	/* Nodes that fall back to home first, from within the reclaim distance and from beyond. */
	int near, far, reclaim_distance;
	int64_t request_bytes;

	int lock; /* keeps out a second run, which would take our settings for the originals */
	struct knobs knobs;
	int lab; /* the module, or -1 */
	const char *no_lab; /* why not */
	struct witness *witness; /* the tracer, or NULL */
	const char *no_witness;
};

/* The signal that asked the run to stop, or 0. Every long loop looks at it. */
extern volatile sig_atomic_t bench_interrupted;

/* Wait until a figure of the node's meminfo has fallen to @bytes. */
void await_node_bytes(int node, const char *name, int64_t bytes);

/* Give the nodes of bench->host their roles. False if there are not two with memory. */
bool bench_assign_roles(struct bench *bench, const struct idset *usable_cpus);

/* The node that a step names by number or role; UNKNOWN if the machine has none such. */
int bench_node(const struct bench *bench, int name);
/* Let the caller run on all usable CPUs of @node, or on the home node's if it has none. */
int bench_run_on_node(const struct bench *bench, int node);

/* These complain and return an exit status. */

/* Check the machine, save its settings and start the instruments. Nothing is changed yet. */
int bench_open(struct bench *bench, const struct bench_options *options,
	       const struct case_list *cases);
/* Put the settings back and free everything. Call it even if bench_open() failed. */
int bench_close(struct bench *bench);

/* numatrace's own tracer, watching this process, as a witness of the experiments. */

/* These accept NULL, and then leave seen->traced invalid. */

/* Forget what happened so far. */
void witness_reset(struct witness *witness, struct observation *seen);
/* Leave out the processes that this child of ours starts from now on. */
void witness_ignore(struct witness *witness, int pid);
/* Add what happened since, counting either the kernel's allocations or the movable ones. */
void witness_read(struct witness *witness, bool kernel_memory, struct observation *seen);

/* Running a case on this machine. */

/* Run @c under one of the LRUs, judge it, and confirm a failure. @result starts zeroed. */
void experiment_run(const struct bench *bench, const struct verify_case *c, bool multigen,
		    struct result *result);

/* The memory that an experiment offers to reclaim. */
struct filling {
	enum fill_kind kind;
	int node;
	int64_t bytes;
	int fd; /* -1 unless the fill is a file */
	struct region region; /* the mapping of the file or the anonymous memory */
	struct region shared; /* a little shared memory, which an anonymous fill needs */
	int64_t slab_bytes_before, dentries_before, dentries; /* only for a slab fill */
};

#define NO_FILLING ((struct filling){ .fd = -1 })

/* Make a file in @dir that has no name, so that even a killed run leaves nothing behind. */
int scratch_file(const char *dir, int64_t bytes);
/* Write from the file's position on. These two return a negative errno on failure. */
int write_file(int fd, int64_t bytes);

/* How much of it is still in memory, found without touching it; or a negative errno. */
int64_t filling_resident_bytes(const struct filling *filling, const struct bench *bench);
void filling_destroy(struct filling *filling);

/* Map memory that reclaim cannot take. Returns a negative errno. */
int map_locked(struct region *region, int64_t bytes, bool huge);
/* Touch some pages. Returns how many bytes of them landed on @node, or a negative errno. */
int64_t touch_pages(char *start, int64_t bytes, int node, struct placement *landed);
#define STEP_PAGES 16

/*
 * Start a shell command, in a process group of its own and with its output on stderr. It has the
 * caller's CPUs and policy, and the trace sees it only if @is_measured. Returns a negative errno.
 */
int job_start(struct child_command *job, const struct bench *bench, const char *command,
	      bool is_measured);
/* Wait up to a second for it to end. Returns whether it has, or the run was interrupted. */
bool job_await(struct child_command *job);
/* Kill whatever is left of it. Does nothing to a zeroed job. */
void job_stop(struct child_command *job);

/* A cpuset that confines this process to one node for a while. */
struct cpuset {
	char *path; /* NULL until it is made */
	char *origin; /* the cgroup to go back to */
	char *enabled_in; /* the mount of cgroup v2, if the controller had to be enabled there */
};

bool cpuset_available(void);
/* Does nothing to a zeroed cpuset. */
void cpuset_leave(struct cpuset *cpuset);

/* What a step leaves in place until the case ends. */
struct remains {
	struct filling filling;
	int64_t resident_bytes; /* of the filling, when the request began */
	struct region region;
	struct child_command job;
};

struct experiment {
	const struct bench *bench;
	const struct verify_case *c;
	struct result *result;
	int64_t request_bytes, fill_bytes; /* the second is for a fill that gives no size */
	struct remains remains[MOST_IN_CASE]; /* by step */
	struct region request;
	int request_file; /* for the page cache, or -1 */
	struct child_command measured;
	struct cpuset cpuset;
};

/* Each stage returns whether to go on; if not, it has given the result its verdict. */
#define skip(e, ...) (result_conclude((e)->result, VERDICT_SKIP, __VA_ARGS__), false)
#define trouble(e, ...) (result_conclude((e)->result, VERDICT_ERROR, __VA_ARGS__), false)
/* If @err is not 0, the verdict is that we cannot do @what. */
bool succeeded(struct experiment *e, int err, const char *what);
/* The same for the status of a job that has ended. @line of the file started it. */
bool job_succeeded(struct experiment *e, const struct child_command *job, int line);

bool take_steps(struct experiment *e);
bool measure(struct experiment *e);
/* The policy by which the case's request comes to the home node. */
struct policy route_policy(const struct experiment *e);

/* A run, and the two ways of printing it. */

struct verify_run {
	const struct bench *bench;
	size_t planned;
	struct result *results;
	size_t nr_results; /* below @planned at the end if the run was interrupted */
	int counts[NR_VERDICTS];
	const struct baseline *baseline;
	int changes[NR_CHANGES];
};

struct verify_output {
	void (*list)(const struct case_list *cases);
	/* Called before any setting changes, so that even a killed run has shown the originals. */
	void (*begin)(const struct verify_run *run);
	/* Called after each case, if not NULL. */
	void (*progress)(const struct verify_run *run);
	void (*end)(const struct verify_run *run);
};

extern const struct verify_output verify_ktap, verify_json;
