// SPDX-License-Identifier: GPL-2.0-only
/* What QEMU's command line says of its guest. */
#include "sys/managers.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>

#include "sys/process.h"
#include "util/text.h"

#define DEFAULT_RAM "128"
/* QEMU allows no more nodes, and has a backend for each and for each of 256 slots. */
#define MOST_GUEST_NODES 128
#define MOST_BACKENDS 512

#define options_for_each(value, words, option)                           \
	for (const char *value = argument_after(words, option); (value); \
	     (value) = argument_after(value, option))

/* Take text up to a comma from *@rest, onto the heap. A doubled comma is part of the text. */
static char *take_item(const char **rest)
{
	const char *comma = strchrnul(*rest, ',');
	char *item, *end;

	while (*comma && comma[1] == ',')
		comma = strchrnul(comma + 2, ',');
	item = end = xcalloc(comma - *rest + 1, 1);
	for (; **rest && (**rest != ',' || *++*rest == ','); ++*rest)
		*end++ = **rest;
	return item;
}

/*
 * A property of an option's @value, on the heap, or NULL. That is either JSON or reads
 * "FIRST,KEY=VALUE", where @first_key names FIRST. A repeated key makes a list.
 */
static char *property(const char *value, const char *first_key, const char *key)
{
	json_auto_t *object = *value == '{' ? json_loads(value, 0, NULL) : NULL;
	const json_t *member = json_object_get(object, key);
	struct text_buffer list = {};

	if (json_is_integer(member))
		return xasprintf("%lld", json_integer_value(member));
	if (json_is_string(member))
		return xstrdup(json_string_value(member));
	for (; *value && !object; first_key = "") {
		char *item AUTO_FREE = take_item(&value), *text = item;
		const char *name = strchr(item, '=') ? strsep(&text, "=") : first_key;

		if (strcmp(name, key) != 0)
			continue;
		if (list.out)
			fputc(',', list.out);
		fputs(text, list.out ?: text_buffer_open(&list));
	}
	return list.out ? text_buffer_close(&list) : NULL;
}

static int number(const char *value, const char *key, int otherwise)
{
	char *text AUTO_FREE = property(value, "", key);

	return text ? (int)MIN(strtoul(text, NULL, 10), IDSET_SIZE) : otherwise;
}

static int64_t size_of(const char *value, const char *first_key, char plain_unit)
{
	static const char units[] = "BKMGT";
	char *text AUTO_FREE = property(value, first_key, "size"), *end;
	double size = strtod(text ?: "", &end);
	const char *unit = strchr(units, *end ? toupper((unsigned char)*end) : plain_unit);

	return unit ? llround(ldexp(size, 10 * (int)(unit - units))) : 0;
}

/* The backend that an option names is RAM of @node. */
static void give_backend(struct qemu_layout *layout, const char *value, int node)
{
	char *id AUTO_FREE = property(value, "", "memdev");

	for (size_t i = 0; id && i < layout->nr_backends; i++)
		if (!strcmp(layout->backends[i].id, id))
			layout->backends[i].node = node;
}

/* A guest without nodes has its RAM from a backend of that size, or else QEMU makes one. */
static void add_only_node(struct qemu_layout *layout, const char *words)
{
	int64_t bytes = size_of(argument_after(words, "-m") ?: DEFAULT_RAM, "size", 'M');
	size_t i = 0;

	while (i < layout->nr_backends && layout->backends[i].bytes != bytes)
		i++;
	if (i == layout->nr_backends)
		*APPEND(layout->backends, layout->nr_backends) =
			(struct qemu_backend){ xstrdup(""), bytes };
	layout->backends[i].node = APPEND(layout->nodes, layout->nr_nodes)->id;
}

struct qemu_layout qemu_layout_of(const char *words)
{
	struct qemu_layout layout = { .most_vcpus = number(argument_after(words, "-smp") ?: "",
							   "maxcpus", 0) };

	options_for_each(value, words, "-object") {
		char *type AUTO_FREE = property(value, "qom-type", "qom-type");

		if (type && layout.nr_backends < MOST_BACKENDS &&
		    starts_with(type, "memory-backend-"))
			*APPEND(layout.backends, layout.nr_backends) =
				(struct qemu_backend){ property(value, "", "id") ?: xstrdup(""),
						       size_of(value, "", 'B'), UNKNOWN };
	}
	options_for_each(value, words, "-numa") {
		char *type AUTO_FREE = property(value, "type", "type");
		char *vcpus AUTO_FREE = property(value, "", "cpus");
		int id = number(value, "nodeid", (int)layout.nr_nodes);

		if (!type || strcmp(type, "node") != 0 || layout.nr_nodes == MOST_GUEST_NODES)
			continue;
		*APPEND(layout.nodes, layout.nr_nodes) =
			(struct qemu_node){ id, idset_of_list(vcpus) };
		give_backend(&layout, value, id);
	}
	if (!layout.nr_nodes)
		add_only_node(&layout, words);
	options_for_each(value, words, "-device") {
		char *driver AUTO_FREE = property(value, "driver", "driver");

		if (driver && (!strcmp(driver, "pc-dimm") || strstr(driver, "virtio-mem")))
			give_backend(&layout, value, number(value, "node", 0));
	}
	return layout;
}

void qemu_layout_free(struct qemu_layout *layout)
{
	for (size_t i = 0; i < layout->nr_backends; i++)
		free(layout->backends[i].id);
	free(layout->backends);
	free(layout->nodes);
}

char *qemu_guest_name(const char *words)
{
	return property(argument_after(words, "-name") ?: "", "guest", "guest");
}

/* "CPU 12/KVM", which needs QEMU's debug-threads=on. libvirt and Proxmox set that. */
int qemu_vcpu_of_thread(const char *comm)
{
	char *end = NULL;
	unsigned long vcpu = strncmp(comm, "CPU ", 4) ? 0 : strtoul(comm + 4, &end, 10);

	return end && *end == '/' && vcpu < IDSET_SIZE ? (int)vcpu : UNKNOWN;
}
