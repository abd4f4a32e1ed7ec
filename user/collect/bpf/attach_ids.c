// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/attach_ids.h"

#include <bpf/bpf.h>

#include "collect/bpf/probe.h"

#define STAND_IN_FD 1

static struct {
	const struct bpf_program *program;
	uint32_t btf_id;
} ids[MAX_HOOKS];
static size_t nr_ids;

static int supply_id(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	(void)cookie;
	options->attach_prog_fd = 0;
	for (size_t i = 0; i < nr_ids; i++)
		if (ids[i].program == program)
			options->attach_btf_id = ids[i].btf_id;
	return 0;
}

int attach_ids_begin(void)
{
	static const struct {
		const char *section;
		enum bpf_attach_type type;
	} kinds[] = {
		{ "fentry", BPF_TRACE_FENTRY },
		{ "fexit", BPF_TRACE_FEXIT },
		{ "tp_btf", BPF_TRACE_RAW_TP },
	};
	static size_t registered;
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = supply_id);

	nr_ids = 0;
	for (; registered < ARRAY_SIZE(kinds); registered++) {
		int id = libbpf_register_prog_handler(kinds[registered].section,
						      BPF_PROG_TYPE_TRACING, kinds[registered].type,
						      &handler);

		if (id < 0)
			return id;
	}
	return 0;
}

void attach_id_set(struct bpf_program *program, uint32_t btf_id)
{
	if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
		return;
	/* libbpf reads the kernel's BTF for any such program, unless it seems to attach to another.
	 */
	bpf_program__set_attach_target(program, STAND_IN_FD, NULL);
	ids[nr_ids].program = program;
	ids[nr_ids++].btf_id = btf_id;
}
