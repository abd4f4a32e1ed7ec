// SPDX-License-Identifier: GPL-2.0-only
#include "sys/cards.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/units.h"

static void add_interrupt(struct card *card, const struct host *host, const char *root, int64_t irq)
{
	/* The effective CPUs are those that the controller chose among the allowed ones. */
	char *text = file_read("%s/proc/irq/%d/effective_affinity_list", root, (int)irq) ?:
			     file_read("%s/proc/irq/%d/smp_affinity_list", root, (int)irq);
	const struct node *home = host_node(host, card->node);
	struct idset cpus;

	idset_parse_list(&cpus, text ?: "");
	free(text);
	if (!idset_count(&cpus))
		return;
	card->nr_interrupts++;
	if (home && !home->cpus_unknown && !idset_count_common(&cpus, &home->cpus))
		card->nr_remote++;
	idset_for_each(cpu, &cpus)
		idset_add(&card->cpus, cpu);
}

static void add_interrupts(struct card *card, const struct host *host, const char *root,
			   const char *device)
{
	char *folder = xasprintf("%s/msi_irqs", device);
	int64_t irq = file_read_number("%s/irq", device);
	DIR *vectors = opendir(folder);
	struct dirent *entry;

	free(folder);
	if (!vectors) {
		if (irq > 0)
			add_interrupt(card, host, root, irq);
		return;
	}
	while ((entry = readdir(vectors)))
		if (!parse_integer(entry->d_name, 0, INT_MAX, &irq))
			add_interrupt(card, host, root, irq);
	closedir(vectors);
}

static bool has_entry(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	bool exists = !access(path, F_OK);

	free(path);
	return exists;
}

static void add_card(struct cards *cards, const struct host *host, const char *root,
		     const char *name)
{
	char *own = xasprintf("%s/sys/class/net/%s/device", root, name);
	/* A virtio device sits below the PCI device that has the node and the interrupts. */
	char *device = xasprintf("%s%s", own, has_entry(own, "numa_node") ? "" : "/..");

	if (has_entry(own, ".")) {
		struct card *card = APPEND(cards->items, cards->count);

		card->name = xstrdup(name);
		card->node = (int)file_read_number("%s/numa_node", device);
		add_interrupts(card, host, root, device);
	}
	free(device);
	free(own);
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct card *)a)->name, ((const struct card *)b)->name);
}

void cards_read(struct cards *cards, const struct host *host, const char *root)
{
	char *folder = xasprintf("%s/sys/class/net", root);
	DIR *interfaces = opendir(folder);
	struct dirent *entry;

	*cards = (struct cards){};
	free(folder);
	if (!interfaces)
		return;
	while ((entry = readdir(interfaces)))
		if (entry->d_name[0] != '.')
			add_card(cards, host, root, entry->d_name);
	closedir(interfaces);
	sort(cards->items, cards->count, sizeof(*cards->items), by_name);
}

void cards_free(struct cards *cards)
{
	for (size_t i = 0; i < cards->count; i++)
		free(cards->items[i].name);
	free(cards->items);
	*cards = (struct cards){};
}
