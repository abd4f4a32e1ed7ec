// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/drain.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK 256

static size_t drivers_bytes(const struct drain *drain)
{
	return bpf_map__max_entries(drain->bpf->maps.drivers) * sizeof(struct node_drivers);
}

/*
 * An update of a map of maps returns only when every program that was running
 * has finished. Unlike membarrier(), that works with nohz_full too.
 */
int drain_open(struct drain *drain, struct numatrace_bpf *bpf)
{
	LIBBPF_OPTS(bpf_map_create_opts, options);

	*drain = (struct drain){ .bpf = bpf, .barrier_fd = -1, .inner_fd = -1 };
	drain->drivers = mmap(NULL, drivers_bytes(drain), PROT_READ, MAP_SHARED,
			      bpf_map__fd(bpf->maps.drivers), 0);
	if (drain->drivers == MAP_FAILED)
		return -errno;
	drain->cpus = libbpf_num_possible_cpus();
	if (drain->cpus < 0)
		return drain->cpus;
	drain->inner_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "inner", 4, 4, 1, NULL);
	if (drain->inner_fd < 0)
		return -errno;
	options.inner_map_fd = drain->inner_fd;
	drain->barrier_fd =
		bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "barrier", 4, 4, 1, &options);
	return drain->barrier_fd < 0 ? -errno : 0;
}

void drain_close(struct drain *drain)
{
	if (drain->bpf) {
		munmap(drain->drivers, drivers_bytes(drain));
		close(drain->barrier_fd);
		close(drain->inner_fd);
	}
	*drain = (struct drain){};
}

int drain_await_programs(const struct drain *drain)
{
	uint32_t zero = 0;

	return bpf_map_update_elem(drain->barrier_fd, &zero, &drain->inner_fd, BPF_ANY);
}

void drain_switch(struct drain *drain)
{
	__atomic_store_n(&drain->bpf->data_shared->shared.epoch,
			 !drain->bpf->data_shared->shared.epoch, __ATOMIC_SEQ_CST);
}

/* Returns whether to delete the entry. */
typedef bool visitor(void *context, const void *key, const void *value, bool ended);

/* Visit each entry of a hash, saying whether it is of the epoch that has ended. */
static int sweep(const struct drain *drain, const struct bpf_map *map, visitor *visit,
		 void *context)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	char *keys = xcalloc(CHUNK, key_size), *values = xcalloc(CHUNK, value_size);
	uint64_t present = drain->bpf->data_shared->shared.epoch ? EPOCH_BIT : 0, place;
	/* A batch pays for each empty bucket several times what the search for a first key does. */
	bool first = true, more = bpf_map__get_next_key(map, NULL, keys, key_size) != -ENOENT;
	int err = 0;

	while (more && !err) {
		uint32_t count = CHUNK, doomed = 0;

		more = !bpf_map_lookup_batch(bpf_map__fd(map), first ? NULL : &place, &place, keys,
					     values, &count, NULL);
		if (!more && errno != ENOENT) {
			err = -errno;
			break;
		}
		first = false;
		for (size_t i = 0; i < count; i++) {
			char *key = keys + i * key_size;

			if (visit(context, key, values + i * value_size,
				  (*(uint64_t *)key & EPOCH_BIT) != present))
				memmove(keys + doomed++ * key_size, key, key_size);
		}
		if (doomed)
			err = bpf_map_delete_batch(bpf_map__fd(map), keys, &doomed, NULL);
	}
	free(values);
	free(keys);
	return err;
}

static void add_counter(struct batch *batch, struct counter_key key, struct counter value)
{
	key.row &= ~EPOCH_BIT;
	*APPEND(batch->counters, batch->nr_counters) = (struct raw_counter){ key, value };
}

static bool take_counter(void *batch, const void *key, const void *value, bool ended)
{
	if (ended)
		add_counter(batch, *(const struct counter_key *)key,
			    *(const struct counter *)value);
	return ended;
}

/* Names of both epochs: a program that ran across the switch put its name in either. */
static bool take_task(void *context, const void *key, const void *value, bool ended)
{
	struct batch *batch = context;

	*APPEND(batch->tasks, batch->nr_tasks) =
		(struct raw_task){ *(const uint64_t *)key & ~EPOCH_BIT,
				   *(const struct task_name *)value };
	return ended;
}

static bool take_file(void *context, const void *key, const void *value, bool ended)
{
	struct batch *batch = context;

	*APPEND(batch->files, batch->nr_files) =
		(struct raw_file){ *(const uint64_t *)key & ~EPOCH_BIT,
				   *(const struct file_name *)value };
	return ended;
}

static uint32_t ended_epoch(const struct drain *drain)
{
	return !drain->bpf->data_shared->shared.epoch;
}

/*
 * Copy each CPU's value of an entry of the epoch that has ended, and clear it in the kernel.
 * Before 5.15 the kernel needs contiguous memory for all of them. If it finds none, the entry
 * stays for the epoch's next turn, and reads as empty.
 */
static int take_entry(struct drain *drain, const struct bpf_map *map, uint32_t index, void *values,
		      size_t bytes)
{
	char *zeros AUTO_FREE = xcalloc(1, bytes);
	int err = bpf_map__lookup_elem(map, &index, sizeof(index), values, bytes, 0);

	err = err ?: bpf_map__update_elem(map, &index, sizeof(index), zeros, bytes, BPF_ANY);
	if (err != -ENOMEM)
		return err;
	memset(values, 0, bytes);
	drain->unread[ended_epoch(drain)]++;
	return 0;
}

static void add_bank(struct batch *batch, struct bank *bank, uint32_t page_bytes)
{
	struct storm *storm = &bank->storm;

	bank_settle(bank, page_bytes);
	for (const struct slot *slot = bank->slots; slot < bank->slots + BANK_SLOTS; slot++)
		if (slot->value.count)
			add_counter(batch, slot->key, slot->value);
	if (!storm->sum.count)
		return;
	add_counter(batch, storm->pressure, storm->sum);
	storm->sum.min_free_bytes = 0;
	add_counter(batch, storm->stall, storm->sum);
}

static int take_banks(struct drain *drain, struct batch *batch)
{
	const struct numatrace_bpf *bpf = drain->bpf;
	struct bank *banks = xcalloc(drain->cpus, sizeof(*banks));
	int err = 0;

	for (uint32_t id = 0; !err && id < NR_BANKS; id++) {
		err = take_entry(drain, bpf->maps.banks, BANK_INDEX(id, ended_epoch(drain)), banks,
				 drain->cpus * sizeof(*banks));
		for (int cpu = 0; !err && cpu < drain->cpus; cpu++)
			add_bank(batch, &banks[cpu], bpf->rodata->config.page_bytes);
	}
	free(banks);
	return err;
}

static int take_runs(struct drain *drain, struct batch *batch)
{
	const struct config *config = &drain->bpf->rodata->config;
	struct run *runs = xcalloc(drain->cpus, sizeof(*runs));
	int err = 0;

	for (uint32_t i = 0; !err && config->sees_allocations && i < config->nr_nodes; i++) {
		err = take_entry(drain, drain->bpf->maps.runs,
				 RUN_INDEX(config->node_ids[i], ended_epoch(drain)), runs,
				 drain->cpus * sizeof(*runs));
		for (const struct run *run = runs; !err && run < runs + drain->cpus; run++)
			if (run->more_pages)
				add_counter(batch, (struct counter_key){ run->row, run->what },
					    (struct counter){ run->more_pages,
							      (uint64_t)run->more_pages *
								      config->page_bytes });
	}
	free(runs);
	return err;
}

static void add_drivers(struct batch *batch, const struct driver *drivers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (drivers[i].row)
			*APPEND(batch->drivers, batch->nr_drivers) = drivers[i].row;
}

static void take_drivers(const struct drain *drain, struct batch *batch)
{
	const struct config *config = &drain->bpf->rodata->config;

	for (uint32_t i = 0; i < config->nr_nodes; i++) {
		add_drivers(batch, drain->drivers[config->node_ids[i]].takers, NR_TAKERS);
		add_drivers(batch, drain->drivers[config->node_ids[i]].wakers, NR_WAKERS);
	}
}

int drain_take(struct drain *drain, struct batch *batch)
{
	const struct numatrace_bpf *bpf = drain->bpf;
	int err = drain_await_programs(drain);

	*batch = (struct batch){};
	drain->unread[ended_epoch(drain)] = 0;
	take_drivers(drain, batch);
	err = err ?: take_banks(drain, batch);
	err = err ?: take_runs(drain, batch);
	err = err ?: sweep(drain, bpf->maps.counters, take_counter, batch);
	err = err ?: sweep(drain, bpf->maps.details, take_counter, batch);
	err = err ?: sweep(drain, bpf->maps.overflow, take_counter, batch);
	err = err ?: sweep(drain, bpf->maps.task_names, take_task, batch);
	return err ?: sweep(drain, bpf->maps.file_names, take_file, batch);
}

void batch_free(struct batch *batch)
{
	free(batch->counters);
	free(batch->tasks);
	free(batch->files);
	free(batch->drivers);
	*batch = (struct batch){};
}

int64_t drain_open_stalls(const struct drain *drain)
{
	int64_t count = 0;

	for (size_t i = 0; i < NR_STATES; i++) {
		const struct task_state *state = &drain->bpf->bss->states[i];

		count += state->task && state->row && state->open_timers & ((1 << NR_STALLS) - 1);
	}
	return count;
}

int64_t drain_lost(const struct drain *drain, enum loss what)
{
	int64_t *sums = xcalloc(drain->cpus, sizeof(*sums)), total = 0;

	bpf_map_lookup_elem(bpf_map__fd(drain->bpf->maps.lost), &(uint32_t){ what }, sums);
	for (int cpu = 0; cpu < drain->cpus; cpu++)
		total += sums[cpu];
	free(sums);
	return total;
}
