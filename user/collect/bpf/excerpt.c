// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/excerpt.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct excerpt {
	const struct btf *whole;
	struct btf *part;
	uint32_t *ids; /* for each id in the whole, the copy's id in the part; 0 until copied */
	bool failed;
};

/* The place of the type's @n-th reference to another, or NULL after the last. */
static uint32_t *reference(struct btf_type *type, int n)
{
	if (btf_is_composite(type))
		return n < btf_vlen(type) ? &btf_members(type)[n].type : NULL;
	if (btf_is_array(type))
		return n == 0 ? &btf_array(type)->type :
		       n == 1 ? &btf_array(type)->index_type :
				NULL;
	return !n && (btf_is_ptr(type) || btf_is_typedef(type) || btf_is_mod(type)) ? &type->type :
										      NULL;
}

/* Adding a type can move the others in memory, so never keep a pointer across copy(). */
static struct btf_type *copied(const struct excerpt *excerpt, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(excerpt->part, id);
}

/* CO-RE takes any two pointers to be alike, so what they point to is left out. */
static uint32_t copy(struct excerpt *excerpt, uint32_t id)
{
	int new_id;

	if (!id || excerpt->ids[id])
		return excerpt->ids[id];
	new_id = btf__add_type(excerpt->part, excerpt->whole, btf__type_by_id(excerpt->whole, id));
	if (new_id < 0) {
		excerpt->failed = true;
		return 0;
	}
	excerpt->ids[id] = new_id;
	for (int n = 0; reference(copied(excerpt, new_id), n); n++) {
		struct btf_type *type = copied(excerpt, new_id);
		uint32_t target = btf_is_ptr(type) ? 0 : copy(excerpt, *reference(type, n));

		*reference(copied(excerpt, new_id), n) = target;
	}
	return new_id;
}

static bool can_be_relocated(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type));
}

static void copy_named(struct excerpt *excerpt, const struct kernel_types *types, const char *ours)
{
	/* "mempolicy___union" is a flavour of "mempolicy". */
	char *name = strdupa(ours), *flavour = strstr(name, "___");

	if (flavour)
		*flavour = '\0';
	for (uint32_t id = 0; (id = types_next_named(types, name, id));)
		if (can_be_relocated(btf__type_by_id(excerpt->whole, id)))
			copy(excerpt, id);
}

int excerpt_types(const struct kernel_types *types, const struct btf *ours, int fd)
{
	struct excerpt excerpt = { types_btf(types), btf__new_empty() };
	const void *data;
	uint32_t size;
	int err;

	if (!excerpt.part)
		return -ENOMEM;
	excerpt.ids = xcalloc(btf__type_cnt(excerpt.whole), sizeof(*excerpt.ids));
	for (uint32_t id = 1; id < btf__type_cnt(ours); id++) {
		const struct btf_type *type = btf__type_by_id(ours, id);

		if (can_be_relocated(type))
			copy_named(&excerpt, types, btf__name_by_offset(ours, type->name_off));
	}
	data = excerpt.failed ? NULL : btf__raw_data(excerpt.part, &size);
	err = data && write(fd, data, size) == (ssize_t)size ? 0 : -ENOMEM;
	btf__free(excerpt.part);
	free(excerpt.ids);
	return err;
}
