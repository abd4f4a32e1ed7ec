// SPDX-License-Identifier: GPL-2.0-only
/* Writing, sizing and freeing a struct by its list of fields. */

#include "model/interval.h"
#include "util/units.h"

static json_t *add_members(json_t *object, const struct field *fields, const void *owner,
			   const void *root);
static json_t *field_to_json(const struct field *field, const void *owner, const void *root);

void *field_entry(const struct field *field, const void *owner, size_t index)
{
	char *first = field->type == FIELD_LIST ? MEMBER(char *, owner, field) :
						  &MEMBER(char, owner, field);

	return first + index * field->size;
}

static bool is_left_out(const struct field *field, const void *owner, const void *root)
{
	const char *guard = (const char *)(field->guard.is_of_root ? root : owner);

	for (size_t i = 0; i < field->guard.size; i++)
		if (guard[field->guard.offset + i])
			return false;
	return field->guard.size || field->type == FIELD_PRESENCE;
}

json_t *setting_to_json(const char *text)
{
	int64_t number;

	/* Text such as lru_gen's "0x0007" stays as the kernel spells it. */
	if ((text[0] != '0' || !text[1]) && !parse_integer(text, 0, INT64_MAX, &number))
		return json_integer(number);
	return json_text(*text ? text : NULL);
}

static json_t *set_to_json(const struct idset *set, enum field_type type)
{
	char *list AUTO_FREE = idset_format(set);

	return *list || type == FIELD_SET ? json_string(list) : json_null();
}

static json_t *placement_to_json(const struct placement *memory)
{
	struct idset nodes = placement_nodes(memory);
	json_t *list = json_array();

	idset_for_each(node, &nodes) {
		struct share share = { node, placement_on(memory, node) };

		json_array_append_new(list, add_fields(json_object(), share_fields, &share));
	}
	return list;
}

static json_t *list_to_json(const struct field *field, const void *owner, const void *root)
{
	size_t count = MIN(NR_ENTRIES(owner, field), (size_t)field->max ?: SIZE_MAX);
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		const void *entry = field_entry(field, owner, i);

		if (*field->fields->name)
			json_array_append_new(
				list, add_members(json_object(), field->fields, entry, root));
		else
			json_array_append_new(list, field_to_json(field->fields, entry, root));
	}
	return list;
}

static json_t *field_to_json(const struct field *field, const void *owner, const void *root)
{
	const void *member = &MEMBER(char, owner, field);

	switch (field->type) {
	case FIELD_NUMBER:
	case FIELD_NUMBER_OR_NULL:
		return json_figure(field->size == sizeof(int) ? *(int *)member :
								*(int64_t *)member);
	case FIELD_NODE:
		return *(int *)member == NO_NODE ? json_null() : json_integer(*(int *)member);
	case FIELD_FLAG:
		return json_boolean(field->size == sizeof(int) ? *(int *)member : *(bool *)member);
	case FIELD_NAME:
		return json_string(field->names[*(int *)member]);
	case FIELD_BUCKET:
		return json_figure(bucket_below_ns(*(int *)member));
	case FIELD_TEXT:
		return json_text(*(char **)member ?: "");
	case FIELD_TEXT_OR_NULL:
		return json_text(*(char **)member);
	case FIELD_CHARS:
		return json_text(member);
	case FIELD_SET:
	case FIELD_SET_OR_NULL:
		return set_to_json(member, field->type);
	case FIELD_SETTING:
		return setting_to_json(member);
	case FIELD_PLACEMENT:
		return placement_to_json(member);
	case FIELD_OBJECT:
		return add_members(json_object(), field->fields, member, root);
	default:
		return list_to_json(field, owner, root);
	}
}

static json_t *add_members(json_t *object, const struct field *fields, const void *owner,
			   const void *root)
{
	fields_for_each(field, fields) {
		if (!is_left_out(field, owner, root))
			json_object_set_new_nocheck(object, field->name,
						    field_to_json(field, owner, root));
		else if (field->is_null_if_left_out)
			json_object_set_new_nocheck(object, field->name, json_null());
	}
	return object;
}

json_t *add_fields(json_t *object, const struct field *fields, const void *owner)
{
	return add_members(object, fields, owner, owner);
}

json_t *records_to_json(const struct field *fields, const void *items, size_t count, size_t size)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			array, add_fields(json_object(), fields, (const char *)items + i * size));
	return array;
}

int64_t fields_size(const struct field *fields, const void *owner, int64_t value_size)
{
	int64_t size = 0;

	fields_for_each(field, fields) {
		const void *member = &MEMBER(char, owner, field);
		char *list AUTO_FREE = NULL;

		size += value_size;
		/* JSON doubles a backslash or a quote. */
		if (field->type == FIELD_TEXT || field->type == FIELD_TEXT_OR_NULL) {
			size += 2 * (int64_t)strlen(*(char **)member ?: "");
		} else if (field->type == FIELD_SET || field->type == FIELD_SET_OR_NULL) {
			list = idset_format(member);
			size += (int64_t)strlen(list);
		} else if (field->type == FIELD_PLACEMENT) {
			size += 3 * (int64_t)((struct placement *)member)->count * value_size;
		} else if (field->type == FIELD_OBJECT) {
			size += fields_size(field->fields, member, value_size);
		}
		for (size_t i = 0; field->type >= FIELD_LIST && i < NR_ENTRIES(owner, field); i++)
			size += (*field->fields->name ? value_size : 0) +
				fields_size(field->fields, field_entry(field, owner, i),
					    value_size);
	}
	return size;
}

void fields_free(const struct field *fields, void *owner)
{
	fields_for_each(field, fields) {
		for (size_t i = 0; field->type >= FIELD_LIST && i < NR_ENTRIES(owner, field); i++)
			fields_free(field->fields, field_entry(field, owner, i));
		if (field->type == FIELD_OBJECT)
			fields_free(field->fields, &MEMBER(char, owner, field));
		else if (field->type == FIELD_PLACEMENT)
			placement_free(&MEMBER(struct placement, owner, field));
		else if (field->type == FIELD_TEXT || field->type == FIELD_TEXT_OR_NULL ||
			 field->type == FIELD_LIST)
			free(MEMBER(void *, owner, field));
	}
}
