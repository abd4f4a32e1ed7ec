// SPDX-License-Identifier: GPL-2.0-only
#include "sys/cards.h"

#include <limits.h>
#include <unistd.h>

#include "util/file.h"
#include "util/units.h"

static void add_interrupt(struct card *card, const struct host *host, const char *root, int64_t irq)
{
	/* The effective CPUs are those that the controller chose among the allowed ones. */
	char *text AUTO_FREE =
		file_read("%s/proc/irq/%d/effective_affinity_list", root, (int)irq) ?:
			file_read("%s/proc/irq/%d/smp_affinity_list", root, (int)irq);
	const struct node *home = host_node(host, card->node);
	struct idset cpus;

	idset_parse_list(&cpus, text ?: "");
	if (!idset_count(&cpus))
		return;
	card->nr_interrupts++;
	if (home && !home->cpus_unknown && !idset_count_common(&cpus, &home->cpus))
		card->nr_remote++;
	idset_add_all(&card->cpus, &cpus);
}

static bool has_entry(const char *folder, const char *name)
{
	char *path AUTO_FREE = xasprintf("%s/%s", folder, name);

	return !access(path, F_OK);
}

static void add_interrupts(struct card *card, const struct host *host, const char *root,
			   const char *device)
{
	int64_t irq = file_read_number("%s/irq", device);
	const char *name;

	/* The legacy interrupt line counts only if the device has no MSI vectors. */
	if (irq > 0 && !has_entry(device, "msi_irqs"))
		add_interrupt(card, host, root, irq);
	folder_for_each(name, "%s/msi_irqs", device)
		if (!parse_integer(name, 0, INT_MAX, &irq))
			add_interrupt(card, host, root, irq);
}

static void add_card(struct cards *cards, const struct host *host, const char *root,
		     const char *name)
{
	char *own AUTO_FREE = xasprintf("%s/sys/class/net/%s/device", root, name);
	/* A virtio device sits below the PCI device that has the node and the interrupts. */
	char *device AUTO_FREE = xasprintf("%s%s", own, has_entry(own, "numa_node") ? "" : "/..");

	if (has_entry(own, ".")) {
		struct card *card = APPEND(cards->items, cards->count);

		card->name = xstrdup(name);
		card->node = (int)file_read_number("%s/numa_node", device);
		add_interrupts(card, host, root, device);
	}
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct card *)a)->name, ((const struct card *)b)->name);
}

void cards_read(struct cards *cards, const struct host *host, const char *root)
{
	const char *name;

	*cards = (struct cards){};
	folder_for_each(name, "%s/sys/class/net", root)
		add_card(cards, host, root, name);
	sort(cards->items, cards->count, sizeof(*cards->items), by_name);
}

void cards_free(struct cards *cards)
{
	for (size_t i = 0; i < cards->count; i++)
		free(cards->items[i].name);
	free(cards->items);
	*cards = (struct cards){};
}
