// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/drain.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHUNK 256

/*
 * An update of a map of maps returns only when every program that was running
 * has finished. Unlike membarrier(), that works with nohz_full too.
 */
int drain_open(struct drain *drain, struct numatrace_bpf *bpf)
{
	LIBBPF_OPTS(bpf_map_create_opts, options);

	*drain = (struct drain){ .bpf = bpf, .barrier_fd = -1 };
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
	__atomic_store_n(&drain->bpf->bss->epoch, NR_BANKS - drain->bpf->bss->epoch,
			 __ATOMIC_SEQ_CST);
}

/* Returns whether to delete the entry. */
typedef bool visitor(void *context, const void *key, const void *value, bool ended);

/* Visit each entry of a hash, saying whether it is of the epoch that has ended. */
static int sweep(const struct drain *drain, const struct bpf_map *map, visitor *visit,
		 void *context)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	char *keys = xcalloc(CHUNK, key_size), *values = xcalloc(CHUNK, value_size);
	uint64_t present = drain->bpf->bss->epoch ? EPOCH_BIT : 0, place;
	bool first = true, more = true;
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

static int take_banks(const struct drain *drain, struct batch *batch)
{
	int fd = bpf_map__fd(drain->bpf->maps.banks), cpus = libbpf_num_possible_cpus(), err = 0;
	uint32_t first = NR_BANKS - drain->bpf->bss->epoch;
	struct bank *banks;

	if (cpus < 0)
		return cpus;
	banks = xcalloc(cpus, sizeof(*banks));
	for (uint32_t index = first; !err && index < first + NR_BANKS; index++) {
		err = bpf_map_lookup_elem(fd, &index, banks);
		for (int i = 0; i < cpus; i++)
			bank_settle(&banks[i], drain->bpf->rodata->config.page_bytes);
		for (int i = 0; !err && i < cpus * BANK_SLOTS; i++) {
			const struct slot *slot = &banks[i / BANK_SLOTS].slots[i % BANK_SLOTS];

			if (slot->value.count)
				add_counter(batch, slot->key, slot->value);
		}
		memset(banks, 0, cpus * sizeof(*banks));
		err = err ?: bpf_map_update_elem(fd, &index, banks, BPF_ANY);
	}
	free(banks);
	return err;
}

static void add_drivers(struct batch *batch, const struct driver *drivers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (drivers[i].row)
			*APPEND(batch->drivers, batch->nr_drivers) = drivers[i].row;
}

static int take_drivers(const struct drain *drain, struct batch *batch)
{
	const struct config *config = &drain->bpf->rodata->config;
	struct node_drivers all;

	for (uint32_t i = 0; i < config->nr_nodes; i++) {
		uint32_t node = config->node_ids[i];
		int err = bpf_map_lookup_elem(bpf_map__fd(drain->bpf->maps.drivers), &node, &all);

		if (err)
			return err;
		add_drivers(batch, all.takers, NR_TAKERS);
		add_drivers(batch, all.wakers, NR_WAKERS);
	}
	return 0;
}

int drain_take(struct drain *drain, struct batch *batch)
{
	const struct numatrace_bpf *bpf = drain->bpf;
	int err = drain_await_programs(drain);

	*batch = (struct batch){};
	err = err ?: take_banks(drain, batch);
	err = err ?: sweep(drain, bpf->maps.counters, take_counter, batch);
	err = err ?: take_drivers(drain, batch);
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
