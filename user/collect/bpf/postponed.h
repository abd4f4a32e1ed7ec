/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program whose hook has to wait need not be verified at the start either. libbpf can load an
 * object only as a whole, so we keep what it has prepared, and give it an empty program instead.
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "util/base.h"

struct postponed {
	struct bpf_insn *instructions; /* NULL if nothing was put off */
	size_t count;
	const char *name;
	struct bpf_prog_load_opts options;
	int program_fd, link_fd; /* 0 until it is loaded, and attached */
};

/* Call this just before libbpf would load @program, which has a target in BTF, with @options. */
int postpone(struct postponed *postponed, struct bpf_program *program,
	     struct bpf_prog_load_opts *options);

/* Load it, unless that is done. Returns its descriptor or a negative errno. */
int postponed_load(struct postponed *postponed);
/* Load and attach it. Returns a negative errno on failure. */
int postponed_attach(struct postponed *postponed);
void postponed_detach(struct postponed *postponed);
void postponed_free(struct postponed *postponed);
