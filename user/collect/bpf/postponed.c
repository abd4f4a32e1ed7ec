// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/postponed.h"

#include <unistd.h>

static void *copy_of(const void *items, size_t count, size_t size)
{
	return memcpy(xcalloc(count, size), items, count * size);
}

int postpone(struct postponed *postponed, struct bpf_program *program,
	     struct bpf_prog_load_opts *options)
{
	struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
				      { .code = BPF_JMP | BPF_EXIT } };

	options->line_info = NULL;
	options->line_info_cnt = 0;
	postponed->name = bpf_program__name(program);
	postponed->count = bpf_program__insn_cnt(program);
	postponed->instructions =
		copy_of(bpf_program__insns(program), postponed->count, sizeof(struct bpf_insn));
	postponed->options = (struct bpf_prog_load_opts){
		.sz = sizeof(postponed->options),
		.expected_attach_type = options->expected_attach_type,
		.attach_btf_id = options->attach_btf_id,
		.prog_btf_fd = options->prog_btf_fd,
		.func_info = copy_of(options->func_info, options->func_info_cnt,
				     options->func_info_rec_size),
		.func_info_cnt = options->func_info_cnt,
		.func_info_rec_size = options->func_info_rec_size,
	};
	options->func_info = NULL;
	options->func_info_cnt = 0;
	return bpf_program__set_insns(program, nothing, ARRAY_SIZE(nothing));
}

int postponed_load(struct postponed *postponed)
{
	int fd;

	if (postponed->program_fd)
		return postponed->program_fd;
	fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, postponed->name, "GPL", postponed->instructions,
			   postponed->count, &postponed->options);
	if (fd > 0)
		postponed->program_fd = fd;
	return fd;
}

int postponed_attach(struct postponed *postponed)
{
	int fd = postponed_load(postponed);

	if (fd < 0)
		return fd;
	fd = bpf_raw_tracepoint_open(NULL, fd);
	if (fd < 0)
		return fd;
	postponed->link_fd = fd;
	return 0;
}

void postponed_detach(struct postponed *postponed)
{
	if (postponed->link_fd)
		close(postponed->link_fd);
	postponed->link_fd = 0;
}

void postponed_free(struct postponed *postponed)
{
	postponed_detach(postponed);
	if (postponed->program_fd)
		close(postponed->program_fd);
	free((void *)postponed->options.func_info);
	free(postponed->instructions);
	*postponed = (struct postponed){};
}
