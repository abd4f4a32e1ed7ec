// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <direct.skel.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/bpf/probe.h"
#include "collect/bpf/processes.h"
#include "sys/process.h"
#include "util/base.h"
#include "util/text.h"

/* libbpf's own probe goes by the wording of the verifier's refusal, which has changed. */
static bool may_read_kernel(void)
{
	const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, .imm = -8 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, .imm = 8 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", program,
			       ARRAY_SIZE(program), NULL);

	return fd >= 0 && !close(fd);
}

/* If we may not trace, complain with the cause and the remedy, and return a negative errno. */
static int check_permission(void)
{
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) <= 0) {
		if (errno == EPERM || errno == EACCES)
			return fail(-EPERM,
				    "no privilege to trace: run as root (sudo), or with "
				    "CAP_BPF and CAP_PERFMON; or see less, without privilege, "
				    "by adding --no-bpf");
		return fail(-ENOSYS, "this kernel cannot run tracing programs: boot one with "
				     "CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
	}
	if (!may_read_kernel())
		return fail(-EOPNOTSUPP,
			    "the kernel is locked down, so BPF may not read it: boot with "
			    "lockdown=integrity instead of confidentiality");
	return 0;
}

/* Kprobes are perf events, which Debian and Ubuntu by default allow only with CAP_SYS_ADMIN. */
static bool may_open_perf_events(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_DUMMY };
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, sched_getcpu(), -1, 0);

	return fd >= 0 && !close(fd);
}

#define ENOTSUPP 524 /* internal to the kernel, but a failed attach returns it */
#define NAME_SIZE 64

/* libbpf names the program that it failed to load only in its log. */
static char refused_program[NAME_SIZE];

static int take_log(enum libbpf_print_level level, const char *format, va_list args)
{
	char line[256];

	if (level == LIBBPF_DEBUG)
		return 0;
	if (getenv("NUMATRACE_DEBUG")) {
		va_list copy;

		va_copy(copy, args);
		vfprintf(stderr, format, copy);
		va_end(copy);
	}
	vsnprintf(line, sizeof(line), format, args);
	if (level == LIBBPF_WARN && strstr(line, "failed"))
		sscanf(line, "libbpf: prog '%63[^']", refused_program);
	return 0;
}

/* The program to attach for hooks[index], or NULL if this trace does not need that hook. */
static struct bpf_program *program_for(const struct loader *loader, const struct features *features,
				       size_t index)
{
	enum feature feature = hooks[index].feature;

	if (!features->ways[index] || !feature_on(features, feature))
		return NULL;
	if (feature == FEATURE_MAPPING_FAULTS && !features->is_hot)
		return NULL;
	if (hooks[index].need == IF_POSSIBLE && !reads_numa_counts(features))
		return NULL;
	return bpf_object__find_program_by_name(loader->bpf->obj, features->ways[index]->program);
}

static void configure(struct numatrace_bpf *bpf, const struct features *features)
{
	uint32_t last_node = features->config.node_ids[features->config.nr_nodes - 1];
	struct config *config = &bpf->rodata->config;

	*config = features->config;
	config->sees_allocations = feature_on(features, FEATURE_ALLOCATIONS);
	/* Under --stalls-only that feature is off, but kswapd's wakers are still told apart. */
	if (config->sees_allocations && !feature_on(features, FEATURE_INTERRUPTS))
		config->preempt_count_home = PREEMPT_HIDDEN;
	config->in_first_namespace = process_in_first_namespace();
	config->reads_numa_counts = reads_numa_counts(features);
	config->sees_owners = feature_on(features, FEATURE_MIGRATION_OWNER);
	config->samples_reads = feature_on(features, FEATURE_CACHE_READS);
	if (config->target != TARGET_PIDS)
		bpf_map__set_max_entries(bpf->maps.targets, 1);
	config->nodemask_bytes = (last_node / 64 + 1) * sizeof(uint64_t);
	bpf_map__set_max_entries(bpf->maps.drivers, last_node + 1);
	bpf_map__set_map_flags(bpf->maps.drivers, BPF_F_MMAPABLE);
	bpf_map__set_max_entries(bpf->maps.last_counts, last_node + 1);
	bpf_map__set_max_entries(bpf->maps.runs, RUN_INDEX(last_node + 1, 0));
	if (!config->stall_events)
		bpf_map__set_max_entries(bpf->maps.stall_events, sysconf(_SC_PAGESIZE));
	else if (config->stacks)
		bpf_map__set_max_entries(bpf->maps.stall_events, 8 * MIB);
}

/*
 * libbpf would copy a section's zeros in. Before 5.15 that takes contiguous memory of the
 * section's size, which a machine that has been up for a while may not have. From 1.5 on, libbpf
 * leaves it to us to put such a map at the @address that the skeleton has for it.
 */
static int create_empty(struct bpf_map *section, void *address)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	uint32_t size = bpf_map__value_size(section);
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, bpf_map__name(section), sizeof(uint32_t), size,
				1, &options);
	int err;

	if (fd < 0)
		return fd;
	if (mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
	    MAP_FAILED)
		err = -errno;
	else
		err = bpf_map__reuse_fd(section, fd);
	close(fd);
	return err;
}

static int load(struct loader *loader, const struct features *features)
{
	/* Without a path libbpf would search the modules' types too, which needs CAP_SYS_ADMIN. */
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = BTF_PATH);
	struct bpf_program *program;
	int err = 0;

	refused_program[0] = '\0';
	loader->bpf = numatrace_bpf__open_opts(&options);
	if (!loader->bpf)
		return -ENOMEM;
	configure(loader->bpf, features);
	bpf_object__for_each_program(program, loader->bpf->obj)
		bpf_program__set_autoload(program, false);
	bpf_program__set_autoload(loader->bpf->progs.find_namespace, true);
	bpf_program__set_autoload(loader->bpf->progs.read_landmarks, true);
	bpf_program__set_autoload(loader->bpf->progs.find_nodes,
				  feature_on(features, FEATURE_FREE_MEMORY));
	bpf_program__set_autoload(loader->bpf->progs.sum_numa_counts, sums_numa_counts(features));
	bpf_program__set_autoload(loader->bpf->progs.draw_cache,
				  feature_on(features, FEATURE_CACHE_USE));
	bpf_program__set_autoload(policies_program(loader->bpf, features),
				  feature_on(features, FEATURE_POLICIES));
	for (size_t i = 0; i < nr_hooks; i++) {
		program = program_for(loader, features, i);
		if (!program)
			continue;
		bpf_program__set_autoload(program, true);
		if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
			err = bpf_program__set_attach_target(program, 0, features->ways[i]->target);
		if (err)
			return err;
	}
	err = create_empty(loader->bpf->maps.bss, loader->bpf->bss);
	err = err ?: create_empty(loader->bpf->maps.data_shared, loader->bpf->data_shared);
	return err ?: numatrace_bpf__load(loader->bpf);
}

/* Give up the feature whose program was refused, or everything if no program was named. */
static void give_up_refused(const struct loader *loader, struct features *features, int err)
{
	enum feature feature = FEATURE_TASKS;

	if (!strcmp(refused_program, "find_nodes") || !strcmp(refused_program, "sum_numa_counts"))
		feature = FEATURE_FREE_MEMORY;
	if (!strcmp(refused_program, "draw_cache"))
		feature = FEATURE_CACHE_USE;
	if (!strncmp(refused_program, "policies_", strlen("policies_")))
		feature = FEATURE_POLICIES;
	for (size_t i = 0; loader->bpf && i < nr_hooks; i++) {
		struct bpf_program *program = program_for(loader, features, i);

		if (!program || strcmp(bpf_program__name(program), refused_program) != 0)
			continue;
		features_drop_hook(
			features, i,
			PHRASE("the kernel refused %s (%s)", refused_program, strerror(-err)));
		return;
	}
	feature_disable(features, feature, "the kernel refused %s (%s)",
			*refused_program ? refused_program : "the programs", strerror(-err));
}

int loader_run_once(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) ?: (int)run.retval;
}

/* Put the program of bpf/direct in front of the hook on allocations. NULL if that is refused. */
static struct bpf_link *attach_direct(struct loader *loader)
{
	const struct numatrace_bpf *bpf = loader->bpf;
	struct direct_bpf *direct = loader->direct = direct_bpf__open();
	int first = 0, in_full = bpf_program__fd(bpf->progs.page_allocated);

	if (!direct)
		return NULL;
	direct->rodata->config = bpf->rodata->config;
	bpf_map__set_autocreate(direct->maps.banks, false);
	bpf_map__set_autocreate(direct->maps.lost, false);
	if (bpf_map__reuse_fd(direct->maps.runs, bpf_map__fd(bpf->maps.runs)) ||
	    bpf_map__reuse_fd(direct->maps.data_shared, bpf_map__fd(bpf->maps.data_shared)) ||
	    direct_bpf__load(direct) ||
	    bpf_map_update_elem(bpf_map__fd(direct->maps.in_full), &first, &in_full, BPF_ANY))
		return NULL;
	return bpf_program__attach(direct->progs.page_joined);
}

static struct bpf_link *attach(const struct bpf_program *program, const char *target)
{
	if (bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT)
		return bpf_program__attach_raw_tracepoint(program, target);
	if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
		return bpf_program__attach_kprobe(program, false, target);
	return bpf_program__attach_trace(program);
}

static int attach_hooks(struct loader *loader, struct features *features)
{
	for (size_t i = 0; i < nr_hooks; i++) {
		const struct bpf_program *program = program_for(loader, features, i);
		int err;

		if (!program)
			continue;
		if (program == loader->bpf->progs.page_allocated && features->has_direct_loads)
			loader->links[i] = attach_direct(loader);
		loader->links[i] = loader->links[i] ?: attach(program, features->ways[i]->target);
		if (loader->links[i])
			continue;
		err = -errno;
		if (err == -ENOTSUPP)
			features_disable_functions(features, "the kernel cannot hook functions");
		if (features->ways[i])
			features_drop_hook(features, i,
					   PHRASE("the kernel would not attach to %s (%s)",
						  features->ways[i]->target, strerror(-err)));
		return err;
	}
	return 0;
}

static int find_and_attach(struct loader *loader, struct features *features)
{
	int err = loader_run_once(loader->bpf->progs.find_namespace);

	if (err) {
		feature_disable(features, FEATURE_TASKS, "the kernel is older than 5.10");
		return err;
	}
	if (feature_on(features, FEATURE_FREE_MEMORY) &&
	    loader_run_once(loader->bpf->progs.find_nodes)) {
		feature_disable(features, FEATURE_FREE_MEMORY, "the memory controller is disabled");
		return -EAGAIN;
	}
	err = calibrate_landmarks(loader->bpf, features);
	err = err ?: attach_hooks(loader, features);
	return err ?: calibrate_allocation(loader->bpf, features);
}

int loader_start(struct loader *loader, struct features *features)
{
	int err;

	*loader = (struct loader){};
	libbpf_set_print(take_log);
	err = feature_on(features, FEATURE_TASKS) ? check_permission() : 0;
	if (err)
		return err;
	if (!may_open_perf_events())
		feature_disable(
			features, FEATURE_FAILURES,
			"it needs perf events, and so CAP_SYS_ADMIN or kernel.perf_event_paranoid=2");
	/* Each failure takes one feature or hook away before the next try, so the loop must end. */
	while (feature_on(features, FEATURE_TASKS)) {
		err = load(loader, features);
		if (err)
			give_up_refused(loader, features, err);
		else if (!find_and_attach(loader, features))
			return 0;
		loader_stop(loader);
	}
	return fail(-EOPNOTSUPP, "cannot trace: %s; NUMATRACE_DEBUG=1 shows more",
		    features->reasons[FEATURE_TASKS]);
}

static int64_t skipped_runs_in(const struct bpf_object *object)
{
	struct bpf_program *program;
	int64_t skipped = 0;

	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);
		int fd = bpf_program__fd(program);

		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size))
			skipped += (int64_t)info.recursion_misses;
	}
	return skipped;
}

int64_t loader_skipped_runs(const struct loader *loader)
{
	return skipped_runs_in(loader->bpf->obj) +
	       (loader->direct ? skipped_runs_in(loader->direct->obj) : 0);
}

void loader_stop(struct loader *loader)
{
	for (size_t i = nr_hooks; i--;)
		bpf_link__destroy(loader->links[i]);
	direct_bpf__destroy(loader->direct);
	numatrace_bpf__destroy(loader->bpf);
	memset(loader, 0, sizeof(*loader));
}
