// SPDX-License-Identifier: GPL-2.0-only
#include "sys/symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

#define REMEMBERED_PROCESSES 8
/* No function is longer. An address farther from its symbol is in code that came since. */
#define LONGEST_FUNCTION (64 * KIB)

struct kernel_symbol {
	uint64_t address;
	const char *name;
};

struct image {
	int pid, root_fd;
	char comm[COMM_SIZE + 1];
	Dwfl *modules;
};

struct symbols {
	char *kallsyms;
	struct kernel_symbol *kernel;
	size_t nr_kernel;
	struct image images[REMEMBERED_PROCESSES];
	size_t nr_opened;
};

struct symbols *symbols_open(void)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	char *rest, *line;

	rest = symbols->kallsyms = file_read("/proc/kallsyms");
	while ((line = strsep(&rest, "\n"))) {
		uint64_t address = strtoull(line, &line, 16);

		if (!address || strlen(line) < 4 || !strchr("tTwW", line[1]))
			continue;
		line[strcspn(line, "\t")] = '\0';
		*APPEND(symbols->kernel, symbols->nr_kernel) =
			(struct kernel_symbol){ address, line + 3 };
	}
	sort(symbols->kernel, symbols->nr_kernel, sizeof(*symbols->kernel), by_u64);
	if (!symbols->nr_kernel)
		complain("the kernel's frames stay numbers: /proc/kallsyms hides its addresses "
			 "(kernel.kptr_restrict)");
	return symbols;
}

/* The function that has a call which returns to @address. That may be just past its end. */
static const char *kernel_name(const struct symbols *symbols, uint64_t address)
{
	size_t next = sorted_position(&address, symbols->kernel, symbols->nr_kernel,
				      sizeof(*symbols->kernel), by_u64);

	if (!next || address - symbols->kernel[next - 1].address > LONGEST_FUNCTION)
		return NULL;
	return symbols->kernel[next - 1].name;
}

static int open_program(Dwfl_Module *module, void **context, const char *path, Dwarf_Addr base,
			char **opened_path, Elf **elf)
{
	const struct image *image = *context;
	char root[PATH_MAX];
	ssize_t length = readlink(PHRASE("/proc/self/fd/%d", image->root_fd), root, sizeof(root));

	(void)module, (void)base, (void)opened_path, (void)elf;
	/* The paths of a process in a chroot are shown as from our own root. */
	if (length > 1 && !strncmp(path, root, length) && path[length] == '/')
		path += length;
	return *path == '/' ? file_open_in_root(image->root_fd, path) : -1;
}

static int open_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word crc, char **opened_path)
{
	char *file AUTO_FREE = xstrdup("/usr/lib/debug/.build-id/");
	const unsigned char *id;
	int length = dwfl_module_build_id(module, &id, &(GElf_Addr){ 0 });

	(void)name, (void)base, (void)path, (void)link, (void)crc, (void)opened_path;
	if (length < 1 || length > NAME_MAX / 2)
		return -1;
	for (int i = 0; i < length; i++)
		text_append(&file, "%02x%s", id[i], i ? "" : "/");
	text_append(&file, ".debug");
	return file_open_in_root(((const struct image *)*context)->root_fd, file);
}

static void image_close(struct image *image)
{
	if (!image->modules)
		return;
	dwfl_end(image->modules);
	close(image->root_fd);
}

static void read_mappings(struct image *image)
{
	dwfl_report_begin_add(image->modules);
	dwfl_linux_proc_report(image->modules, image->pid);
	dwfl_report_end(image->modules, NULL, NULL);
}

static struct image *image_of(struct symbols *symbols, int pid, const char *comm)
{
	/* The process may be in a container, where the same path is another file than ours. */
	static const Dwfl_Callbacks callbacks = { open_program, open_debug_file };
	struct image *image;

	for (image = symbols->images; image < symbols->images + REMEMBERED_PROCESSES; image++)
		if (image->modules && image->pid == pid && !strcmp(image->comm, comm))
			return image;
	image = &symbols->images[symbols->nr_opened++ % REMEMBERED_PROCESSES];
	image_close(image);
	*image = (struct image){ pid, open(PHRASE("/proc/%d/root", pid), O_PATH | O_CLOEXEC),
				 .modules = dwfl_begin(&callbacks) };
	snprintf(image->comm, sizeof(image->comm), "%s", comm);
	read_mappings(image);
	return image;
}

static Dwfl_Module *module_at(const struct image *image, uint64_t address, Dwarf_Addr *start,
			      const char **path)
{
	Dwfl_Module *module = dwfl_addrmodule(image->modules, address);
	Dwarf_Addr end = 0;
	void **context;

	*path = dwfl_module_info(module, &context, start, &end, NULL, NULL, NULL, NULL);
	if (!module || address >= end)
		return NULL;
	*context = (void *)image;
	return module;
}

/* NULL for an address in no file. A function without a symbol is named by its place in the file. */
static char *user_name(struct image *image, uint64_t address, bool may_be_new)
{
	const char *path, *name;
	Dwarf_Addr start;
	Dwfl_Module *module = module_at(image, address, &start, &path);

	if (!module && may_be_new) {
		read_mappings(image);
		module = module_at(image, address, &start, &path);
	}
	if (!module)
		return NULL;
	name = dwfl_module_addrname(module, address);
	return text_escaped(name ?: PHRASE("%.100s+%#" PRIx64, basename(path), address - start));
}

static void add_frame(struct stack *stack, char *name, uint64_t address)
{
	*APPEND(stack->frames, stack->count) = name ?: xasprintf("%#" PRIx64, address);
}

static bool is_of_tracing(const char *name)
{
	static const char *const starts[] = {
		"bpf_",	       "__bpf_",	 "__traceiter_",      "stack_trace_",
		"arch_stack_", "get_callchain_", "get_perf_callchain"
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	return false;
}

struct stack symbols_name(struct symbols *symbols, const struct raw_stack *raw, int pid,
			  const char *comm)
{
	struct stack stack = {};
	bool follows_ours = false;

	if (raw->kernel_bytes < 0)
		add_frame(&stack, xstrdup("[unknown]"), 0);
	for (int i = 0; i < raw->kernel_bytes / 8; i++) {
		const char *name = kernel_name(symbols, raw->kernel[i]);
		bool is_ours = name ? is_of_tracing(name) : !stack.count && symbols->nr_kernel;
		/* A hooked function calls our trampoline, which calls the function's body. */
		bool is_again = follows_ours && name && stack.count &&
				!strcmp(name, stack.frames[stack.count - 1]);

		if (!is_ours && !is_again)
			add_frame(&stack, name ? text_escaped(name) : NULL, raw->kernel[i]);
		follows_ours = is_ours;
	}
	stack.nr_kernel = stack.count;
	/* All but the first of these are return addresses too. */
	for (int i = 0; i < raw->user_bytes / 8; i++) {
		char *name = user_name(image_of(symbols, pid, comm), raw->user[i] - !!i, !i);

		/* Code without frame pointers leads the kernel's walk into data. */
		if (!name && i)
			break;
		add_frame(&stack, name, raw->user[i]);
	}
	return stack;
}

void stack_free(struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		free(stack->frames[i]);
	free(stack->frames);
	*stack = (struct stack){};
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < REMEMBERED_PROCESSES; i++)
		image_close(&symbols->images[i]);
	free(symbols->kernel);
	free(symbols->kallsyms);
	free(symbols);
}
