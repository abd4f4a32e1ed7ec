// SPDX-License-Identifier: GPL-2.0-only
/* The machine and its settings, and what was asked of the trace. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/series.h"
#include "record/read_parts.h"
#include "util/text.h"

#define LAST_UNIX_S 253402300799LL /* of the year 9999 */

static void read_setting(struct reader *reader, const json_t *object, const char *name,
			 char value[SETTING_SIZE])
{
	const char *text = json_string_value(json_object_get(object, name));

	if (text)
		text_escape(value, SETTING_SIZE, text);
	else if (has_field(object, name))
		snprintf(value, SETTING_SIZE, "%" PRId64,
			 read_number(reader, object, name, INT64_MAX));
}

void read_change(struct reader *reader, struct profile *profile, const json_t *object)
{
	struct setting_change change = { read_number(reader, object, "time_ns", MAX_FIGURE) };
	char *name = read_text(reader, object, "name");

	read_setting(reader, object, "from", change.from);
	read_setting(reader, object, "to", change.to);
	/* A setting that only a later version watches is passed over, as in the header. */
	for (; change.setting < NR_SETTINGS; change.setting++)
		if (!strcmp(name, setting_sources[change.setting].name))
			profile_add_change(profile, &change);
	free(name);
}

void read_unavailable(struct reader *reader, struct profile *profile, const json_t *line)
{
	for (struct walk walk = walk_array(reader, line, "unavailable", MAX_NOTES);
	     walk_next(&walk);) {
		char *feature = read_text(reader, walk.entry, "feature");
		char *reason = read_text(reader, walk.entry, "reason");

		profile_add_unavailable(profile, feature, reason);
		free(feature);
		free(reason);
	}
}

static void read_host_node(struct reader *reader, const json_t *entry, struct node *node)
{
	node->id = (int)read_number(reader, entry, "node", NODE_IDS - 1);
	node->total_bytes = read_optional(reader, entry, "total_bytes", MAX_FIGURE / MAX_NODES);
	node->free_bytes = read_optional(reader, entry, "free_bytes", MAX_FIGURE / MAX_NODES);
	node->cache_bytes = read_optional(reader, entry, "cache_bytes", MAX_FIGURE / MAX_NODES);
	node->hits = node->misses = node->foreign = node->local = node->other = UNKNOWN;
	for (struct walk cpus = walk_array(reader, entry, "cpus", IDSET_SIZE); walk_next(&cpus);)
		idset_add(&node->cpus, (int)read_value(reader, cpus.entry, "cpus", IDSET_SIZE - 1));
}

static void read_nodes(struct reader *reader, struct host *host, const json_t *line)
{
	const json_t *nodes = json_object_get(line, "nodes");

	for (struct walk walk = walk_array(reader, line, "nodes", MAX_NODES); walk_next(&walk);) {
		struct node *node = APPEND(host->nodes, host->nr_nodes);

		read_host_node(reader, walk.entry, node);
		if (host->nr_nodes > 1 && node->id <= node[-1].id)
			reader_refuse(reader, "\"nodes\" should be in rising order, each once");
	}
	for (size_t from = 0; from < host->nr_nodes; from++) {
		const json_t *distances = json_object_get(json_array_get(nodes, from), "distances");

		host->nodes[from].distances = xcalloc(host->nr_nodes, sizeof(int));
		for (size_t to = 0; to < host->nr_nodes; to++) {
			char id[16];

			snprintf(id, sizeof(id), "%d", host->nodes[to].id);
			host->nodes[from].distances[to] =
				(int)read_optional(reader, distances, id, SHRT_MAX);
		}
	}
}

void read_header(struct reader *reader, struct profile *profile, const json_t *line)
{
	const json_t *settings = read_object(reader, line, "settings", SIZE_MAX);
	struct host *host = &profile->host;

	profile->started_unix_s = read_optional(reader, line, "started_unix_s", LAST_UNIX_S);
	profile->target = read_name(reader, line, "target", target_kind_names);
	profile->title = read_text(reader, line, "title");
	profile->is_command = read_flag(reader, line, "command");
	profile->by = read_name(reader, line, "by", grouping_names);
	profile->stalls_only = read_flag(reader, line, "stalls_only");
	profile->exit_status = UNKNOWN;
	host->kernel = read_optional_text(reader, line, "kernel");
	host->page_bytes = read_optional(reader, line, "page_bytes", GIB);
	if (!host->page_bytes)
		reader_refuse(reader, "\"page_bytes\" should not be 0");
	host->sockets = (int)read_optional(reader, line, "sockets", IDSET_SIZE);
	host->numa_off = read_flag(reader, line, "numa_off");
	host->is_virtual = read_flag(reader, line, "virtual");
	profile->early_lru_gen = read_flag(reader, line, "early_lru_gen");
	read_nodes(reader, host, line);
	for (int i = 0; i < NR_SETTINGS; i++)
		read_setting(reader, settings, setting_sources[i].name, host->settings.values[i]);
	read_unavailable(reader, profile, line);
}
