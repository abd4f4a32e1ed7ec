// SPDX-License-Identifier: GPL-2.0-only
/* The checkup as a report, and as JSON. */
#include "cmd/doctor/doctor.h"

#include "model/words.h"
#include "record/write.h"
#include "sys/process.h"

/* A matrix of distances for more nodes than this is too wide for a terminal. */
#define MOST_MATRIX_NODES 15

static void add_answer(struct document *doc, const struct checkup *checkup,
		       const struct findings *findings)
{
	const struct host *host = &checkup->host;
	bool is_live = checkup->is_live;
	struct idset cpus = {};
	bool knows_cpus = host->nr_nodes, knows_memory = true;
	int warnings = 0;

	for (size_t i = 0; i < findings->count; i++)
		warnings += findings->items[i].severity == SEVERITY_WARNING;
	host_for_each_node(node, host) {
		knows_cpus &= !node->cpus_unknown;
		knows_memory &= !node->total_bytes || node->contents.is_known;
		idset_add_all(&cpus, &node->cpus);
	}
	if (!host->nr_nodes)
		doc_line(doc, 0, "No nodes are shown, so only the settings were checked: %s.",
			 is_live ? "the kernel has no NUMA support, or /sys is not mounted" :
				   "the kernel had no NUMA support, or they were not saved");
	doc_line(doc, 0, "%s warning%s.%s%s%s Nodes: %s, CPUs: %s, sockets: %s, kernel: %s%s.",
		 warnings ? FIGURE(warnings) : "No", warnings > 1 ? "s" : "",
		 is_live && !process_in_first_namespace() ? " " HOST_IS_UNSEEN : "",
		 knows_memory ? "" : " Not known: what holds the memory.",
		 checkup->log.error ? " Not known without root and CAP_SYSLOG: past OOM kills." :
				      "",
		 host->nr_nodes ? FIGURE((int64_t)host->nr_nodes) : "none shown",
		 FIGURE(knows_cpus ? idset_count(&cpus) : UNKNOWN), FIGURE(host->sockets),
		 host->kernel ?: "unknown", host->is_virtual ? ", in a virtual machine" : "");
}

static void add_ids(struct table *table, const struct idset *ids, bool are_unknown)
{
	char *list AUTO_FREE = idset_format(ids);

	TABLE_CELLS(table, are_unknown ? "unknown" : *list ? list : "none");
}

static void add_memory(struct document *doc, const struct checkup *checkup)
{
	struct table *table = doc_table(doc, "lrrrrl", "NODE\tMEMORY\tFREE\tCACHE\tHUGETLB\tCPUS");

	host_for_each_node(node, &checkup->host) {
		TABLE_ROW(table, FIGURE(node->id), BYTES(node->total_bytes),
			  BYTES(node->free_bytes), BYTES(node->cache_bytes),
			  BYTES(checked_of(checkup, node)->hugetlb.bytes));
		add_ids(table, &node->cpus, node->cpus_unknown);
	}
}

static void add_counters(struct document *doc, const struct checkup *checkup)
{
	struct table *table = doc_table(doc, "lr", "NODE\tMIN\tLOW\tHIGH\tHITS\tMISSES\tFOREIGN");

	host_for_each_node(node, &checkup->host) {
		const struct checked_node *checked = checked_of(checkup, node);

		TABLE_ROW(table, FIGURE(node->id), BYTES(checked->min_bytes),
			  BYTES(checked->low_bytes), BYTES(checked->high_bytes), FIGURE(node->hits),
			  FIGURE(node->misses), FIGURE(node->foreign));
	}
	doc_caption(doc,
		    "Watermarks, and allocations since boot. A miss landed here though it wanted "
		    "another node; a foreign one wanted this node and landed elsewhere.");
}

static void add_distance_matrix(struct document *doc, const struct host *host)
{
	struct table *table = doc_table(doc, "lr", "FROM");

	host_for_each_node(to, host)
		table_cell(table, "%d", to->id);
	host_for_each_node(from, host) {
		TABLE_ROW(table, FIGURE(from->id));
		for (size_t to = 0; to < host->nr_nodes; to++)
			TABLE_CELLS(table,
				    from->distances[to] < 0 ? "?" : FIGURE(from->distances[to]));
	}
	doc_caption(doc, "The firmware's distances");
}

static void add_neighbours(struct table *table, const struct host *host, const struct node *from)
{
	int nearest = UNKNOWN, farthest = UNKNOWN;
	struct idset neighbours = {};

	host_for_each_node(to, host) {
		int distance = from->distances[to - host->nodes];

		if (to == from || distance == UNKNOWN)
			continue;
		if (nearest == UNKNOWN || distance < nearest) {
			nearest = distance;
			neighbours = (struct idset){};
		}
		if (distance == nearest)
			idset_add(&neighbours, to->id);
		if (distance > farthest)
			farthest = distance;
	}
	TABLE_CELLS(table, FIGURE(farthest), FIGURE(nearest));
	add_ids(table, &neighbours, nearest == UNKNOWN);
}

static void add_distance_summary(struct document *doc, const struct host *host)
{
	struct table *table = doc_table(doc, "lrrl", "FROM\tFARTHEST\tNEAREST\tNEAREST NODES");

	host_for_each_node(from, host) {
		TABLE_ROW(table, FIGURE(from->id));
		add_neighbours(table, host, from);
	}
	doc_caption(doc, "The firmware's distances (-j has the whole matrix)");
}

static void add_effects(struct document *doc, const struct checkup *checkup)
{
	const char *missing = checkup->is_live ? "absent" : "unknown";

	doc_paragraph(doc, TONE_HEADING, "Settings");
	array_for_each(effect, checkup->effects, checkup->nr_effects) {
		doc_line(doc, 2, "%s = %s", effect->name, *effect->value ? effect->value : missing);
		if (*effect->value)
			doc_line(doc, 6, "%s", effect->text);
	}
}

static void add_gaps(struct document *doc, const struct checkup *checkup)
{
	const struct owner_gaps *gaps = &checkup->gaps;
	const char *remedy = checkup->is_root ? "" : " Run doctor as root.";

	if (checkup->zfs_cache_bytes > 0)
		doc_line(doc, 2,
			 "ZFS's cache has %s of the kernel's memory, on all nodes together.",
			 BYTES(checkup->zfs_cache_bytes));
	if (!checkup->is_live)
		doc_line(doc, 2, "Saved files do not say which processes have that memory.");
	else if (gaps->services)
		doc_line(doc, 2, "Not known: where %d large service%s%s are.%s", gaps->services,
			 gaps->services == 1 ? "'s pages" : "s' pages",
			 gaps->slab ? " and the slab caches" : "", remedy);
	else if (gaps->slab)
		doc_line(doc, 2, "Not known: which caches have the slab.%s", remedy);
}

static void add_contents(struct document *doc, const struct checkup *checkup)
{
	bool any_is_known = false;

	host_for_each_node(node, &checkup->host)
		any_is_known |= node->contents.is_known;
	if (!any_is_known)
		return;
	doc_paragraph(doc, TONE_HEADING, "What holds the memory");
	host_for_each_node(node, &checkup->host) {
		const struct contents *contents = &node->contents;
		char *parts AUTO_FREE = contents->is_known ? contents_full_phrase(contents) : NULL;
		char *owners AUTO_FREE = owners_phrase(contents);

		if (!node->total_bytes)
			continue;
		doc_line(doc, 2, "Node %d: %s.", node->id, parts ?: "unknown");
		if (parts && checked_of(checkup, node)->hides_pools)
			doc_line(doc, 6,
				 "Its hugetlb pool was not saved, and counts as kernel memory.");
		if (owners)
			doc_line(doc, 6, "Largest owners: %s.", owners);
	}
	add_gaps(doc, checkup);
}

/* "ordinary", "slow", "device" or "without_cpus"; NULL if it is unknown or has no memory. */
static const char *kind_of(const struct checkup *checkup, const struct node *node)
{
	if (node->cpus_unknown || !node->total_bytes)
		return NULL;
	if (idset_has(&checkup->tiering.devices, node->id))
		return "device";
	if (host_is_slow(&checkup->host, node->id))
		return "slow";
	return idset_count(&node->cpus) ? "ordinary" : "without_cpus";
}

/* On most machines the table would say only that all nodes are alike. */
static bool has_tiers_to_show(const struct checkup *checkup)
{
	host_for_each_node(node, &checkup->host)
		if (node->latency_ns > 0 || node->bytes_per_s > 0 ||
		    checked_of(checkup, node)->weight > 1 ||
		    idset_has(&checkup->tiering.devices, node->id) ||
		    (node->tier != UNKNOWN && !idset_count(&node->cpus)))
			return true;
	return false;
}

static void add_tiers(struct document *doc, const struct checkup *checkup)
{
	struct table *table =
		doc_table(doc, "lrrrrl", "NODE\tTIER\tLATENCY\tBANDWIDTH\tWEIGHT\tKIND");
	char *caption AUTO_FREE = NULL;

	if (!has_tiers_to_show(checkup))
		return;
	host_for_each_node(node, &checkup->host) {
		const char *kind = kind_of(checkup, node) ?: "unknown";

		if (node->total_bytes)
			TABLE_ROW(table, FIGURE(node->id), FIGURE(node->tier),
				  node->latency_ns < 0 ? "unknown" :
							 PHRASE("%s ns", FIGURE(node->latency_ns)),
				  node->bytes_per_s < 0 ? "unknown" :
							  PHRASE("%s/s", BYTES(node->bytes_per_s)),
				  FIGURE(checked_of(checkup, node)->weight),
				  strcmp(kind, "without_cpus") ? kind : "without CPUs");
	}
	caption = xasprintf(
		"The kernel's memory tiers, of which a higher one is slower, with the firmware's "
		"figures for reading from the nearest CPUs, and weighted interleave's %sweights",
		checkup->tiering.weights_are_automatic ? "automatic " : "");
	doc_caption(doc, caption);
}

static void add_device(struct table *table, const struct host *host,
		       const struct checked_device *checked)
{
	const struct device *device = checked->device;
	struct idset nodes = host_nodes_of_cpus(host, &checked->cpus);
	char *label AUTO_FREE = device->nr_names ? device_label(device) : NULL;

	TABLE_ROW(table, FIGURE(device->node), device_kind_words[device->kind],
		  label			 ?:
			  device->driver ? PHRASE("(%s)", device->driver) :
					   "-",
		  device->address ?: "-",
		  idset_is_empty(&nodes) ?
			  "unknown" :
			  PHRASE("%zu on %s", checked->nr_interrupts, NODES_TEXT(&nodes)));
}

/* A card can have hundreds of virtual functions, all on its own node. */
static void add_devices(struct document *doc, const struct checkup *checkup)
{
	const struct host *host = &checkup->host;
	struct table *table = doc_table(doc, "l", "NODE\tDEVICE\tNAME\tPCI ADDRESS\tINTERRUPTS");
	size_t functions = 0, unplaced = 0;

	if (host->nr_nodes < 2 && !doc->is_verbose)
		return;
	array_for_each(each, checkup->checked_devices, checkup->devices.count) {
		if (each->device->is_virtual_function && !doc->is_verbose) {
			functions++;
			continue;
		}
		unplaced += each->device->node == UNKNOWN;
		add_device(table, host, each);
	}
	if (functions)
		doc_line(doc, 0, "and %zu virtual function%s, which -v lists", functions,
			 PLURAL(functions));
	if (unplaced && host->nr_nodes > 1)
		doc_line(
			doc, 0,
			"The firmware gives no node for %zu device%s, so numatrace cannot tell who "
			"is far from %s.",
			unplaced, PLURAL(unplaced), unplaced == 1 ? "it" : "them");
}

/* One line for the features that share a reason, or that are supported and have none. */
static void add_features(struct document *doc, const struct features *features, bool are_supported)
{
	for (int first = 0; first < NR_FEATURES; first++) {
		const char *reason = features->reasons[first];
		char *names AUTO_FREE = NULL;
		int count = 0;

		for (int feature = 0; feature < NR_FEATURES; feature++) {
			if (strcmp(reason, features->reasons[feature]) != 0)
				continue;
			if (feature < first)
				break;
			text_join(&names, ", ", "%s", feature_infos[feature].name);
			count++;
		}
		if (!count || !*reason != are_supported)
			continue;
		if (are_supported)
			doc_paragraph(doc, TONE_PLAIN, "Supported: %s.", names);
		else if (count == 1)
			doc_paragraph(doc, TONE_PLAIN, "A trace cannot measure %s (%s): %s.", names,
				      feature_infos[first].gives, reason);
		else
			doc_paragraph(doc, TONE_PLAIN, "A trace cannot measure %s: %s.", names,
				      reason);
	}
}

/* What is wrong comes first, and most of what is normal only with -v. */
void checkup_report(struct document *doc, const struct checkup *checkup,
		    const struct findings *findings)
{
	const struct host *host = &checkup->host;

	add_answer(doc, checkup, findings);
	doc_findings(doc, findings);
	if (checkup->is_live && !feature_on(&checkup->features, FEATURE_TASKS))
		doc_paragraph(doc, TONE_PLAIN,
			      "A trace will use the kernel's counters, as with --no-bpf: %s.",
			      checkup->features.reasons[FEATURE_TASKS]);
	if (checkup->is_live && (doc->is_verbose || feature_on(&checkup->features, FEATURE_TASKS)))
		add_features(doc, &checkup->features, false);
	add_memory(doc, checkup);
	add_contents(doc, checkup);
	add_tiers(doc, checkup);
	add_devices(doc, checkup);
	if (!doc->is_verbose) {
		doc_paragraph(doc, TONE_NOTE, "-v adds the watermarks, distances and settings.");
		return;
	}
	add_counters(doc, checkup);
	if (host->nr_nodes > MOST_MATRIX_NODES)
		add_distance_summary(doc, host);
	else
		add_distance_matrix(doc, host);
	add_effects(doc, checkup);
	if (checkup->is_live)
		add_features(doc, &checkup->features, true);
}

/* The same as JSON. */

static json_t *checked_node_to_json(const struct checkup *checkup, const struct node *node)
{
	const struct checked_node *checked = checked_of(checkup, node);
	json_t *object = host_node_to_json(&checkup->host, node);

	json_put_figure(object, "min_bytes", checked->min_bytes);
	json_put_figure(object, "low_bytes", checked->low_bytes);
	json_put_figure(object, "high_bytes", checked->high_bytes);
	json_put_figure(object, "hugetlb_bytes", checked->hugetlb.bytes);
	json_put_figure(object, "hugetlb_free_bytes", checked->hugetlb.free_bytes);
	json_put_figure(object, "numa_hit", node->hits);
	json_put_figure(object, "numa_miss", node->misses);
	json_put_figure(object, "numa_foreign", node->foreign);
	json_put_figure(object, "local_node", node->local);
	json_put_figure(object, "other_node", node->other);
	json_put_figure(object, "interleave_weight", checked->weight);
	json_object_set_new(object, "kind", json_text(kind_of(checkup, node)));
	json_object_set_new(object, "contents",
			    node->contents.is_known ?
				    add_fields(json_object(), contents_fields, &node->contents) :
				    json_null());
	return object;
}

static json_t *features_to_json(const struct features *features)
{
	json_t *array = json_array();

	for (int feature = 0; feature < NR_FEATURES; feature++) {
		const struct feature_info *info = &feature_infos[feature];
		bool is_on = feature_on(features, feature);

		json_array_append_new(
			array, json_pack("{s:s, s:s, s:b, s:o}", "feature", info->name, "gives",
					 info->gives, "available", is_on, "reason",
					 json_text(is_on ? NULL : features->reasons[feature])));
	}
	return array;
}

static json_t *with_place(json_t *object, const struct checked_device *checked)
{
	json_put_figure(object, "node", checked->device->node);
	json_put_figure(object, "interrupts", (int64_t)checked->nr_interrupts ?: UNKNOWN);
	json_object_set_new(object, "interrupt_cpus",
			    checked->nr_interrupts ? json_idset(&checked->cpus) : json_null());
	return object;
}

static void put_devices(json_t *object, const struct checkup *checkup)
{
	json_t *devices = json_array(), *cards = json_array();

	array_for_each(each, checkup->checked_devices, checkup->devices.count) {
		const struct device *device = each->device;
		json_t *names = json_array();

		for (size_t i = 0; i < device->nr_names; i++) {
			json_t *name = json_text(device->names[i].text);

			json_array_append_new(names, name);
			if (device->names[i].is_interface)
				json_array_append_new(
					cards, with_place(json_pack("{s:O}", "name", name), each));
		}
		json_array_append_new(
			devices,
			with_place(json_pack("{s:s, s:o, s:o, s:o, s:b}", "kind",
					     device_kind_names[device->kind], "address",
					     json_text(device->address), "names", names, "driver",
					     json_text(device->driver), "virtual_function",
					     device->is_virtual_function),
				   each));
	}
	json_object_set_new(object, "devices", devices);
	json_object_set_new(object, "network_cards", cards);
}

json_t *checkup_to_json(const struct checkup *checkup, const struct findings *findings)
{
	json_t *nodes = json_array(), *settings = json_object();
	const struct host *host = &checkup->host;
	json_t *object = json_object();

	host_for_each_node(node, host)
		json_array_append_new(nodes, checked_node_to_json(checkup, node));
	array_for_each(effect, checkup->effects, checkup->nr_effects) {
		const char *value = *effect->value ? effect->value : NULL;

		json_object_set_new(settings, effect->name,
				    json_pack("{s:o, s:o}", "value", json_text(value), "effect",
					      json_text(effect->text)));
	}
	json_object_set_new(object, "kernel", json_text(host->kernel));
	json_put_figure(object, "page_bytes", host->page_bytes);
	json_put_figure(object, "sockets", host->sockets);
	json_object_set_new(object, "hypervisor_seen", json_boolean(host->is_virtual));
	json_object_set_new(object, "nodes", nodes);
	json_put_figure(object, "unplaced_services",
			checkup->is_live ? checkup->gaps.services : UNKNOWN);
	json_object_set_new(object, "host_processes_unseen",
			    json_boolean(checkup->is_live && !process_in_first_namespace()));
	json_object_set_new(object, "kernel_log_unread",
			    json_boolean(!checkup->is_live || checkup->log.error));
	json_object_set_new(object, "slab_caches_unread", json_boolean(checkup->gaps.slab));
	put_devices(object, checkup);
	json_object_set_new(object, "settings", settings);
	json_object_set_new(object, "features",
			    checkup->is_live ? features_to_json(&checkup->features) : json_null());
	json_object_set_new(object, "findings", findings_to_json(findings));
	return object;
}
