/* SPDX-License-Identifier: GPL-2.0-only */
/* Questions to the running kernel's BTF. */
#pragma once

#include "util/base.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

struct btf;
struct kernel_types;

/* NULL if the kernel has no BTF. */
struct kernel_types *types_open(void);
/* The same for types from elsewhere. This takes @btf over. */
struct kernel_types *types_of(struct btf *btf);
void types_close(struct kernel_types *types);

const struct btf *types_btf(const struct kernel_types *types);
/* The id of the next type with this name after @after, which is 0 at first; 0 at the end. */
uint32_t types_next_named(const struct kernel_types *types, const char *name, uint32_t after);

/* 0 if there is none. */
uint32_t types_tracepoint_id(const struct kernel_types *types, const char *name);
uint32_t types_function_id(const struct kernel_types *types, const char *name);

bool types_has_struct(const struct kernel_types *types, const char *name);
/* Members of nested anonymous structs and unions count. */
bool types_has_member(const struct kernel_types *types, const char *name, const char *member);

/* These return a negative number for what the kernel does not have. */
int types_count_arguments(const struct kernel_types *types, const char *function);
int types_count_tracepoint_arguments(const struct kernel_types *types, const char *name);
int64_t types_array_length(const struct kernel_types *types, const char *name, const char *member);
int64_t types_member_offset(const struct kernel_types *types, const char *name, const char *member);
/* Among the per-CPU variables. */
int64_t types_variable_offset(const struct kernel_types *types, const char *name);
int64_t types_enum_value(const struct kernel_types *types, const char *enumerator);

/* Whether the function's argument, counted from 0, points to a struct. */
bool types_takes_struct(const struct kernel_types *types, const char *function, int argument);
bool types_returns_bool(const struct kernel_types *types, const char *function);
