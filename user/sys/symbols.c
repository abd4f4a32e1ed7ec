// SPDX-License-Identifier: GPL-2.0-only
#include "sys/symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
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

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct kernel_symbol *)a)->address,
		       ((const struct kernel_symbol *)b)->address);
}

struct symbols *symbols_open(void)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	char *rest, *line;

	/* libdw would otherwise stop the trace to download debug files. */
	unsetenv("DEBUGINFOD_URLS");
	rest = symbols->kallsyms = file_read("/proc/kallsyms");
	while ((line = strsep(&rest, "\n"))) {
		uint64_t address = strtoull(line, &line, 16);

		if (!address || strlen(line) < 4 || !strchr("tTwW", line[1]))
			continue;
		line[strcspn(line, "\t")] = '\0';
		*APPEND(symbols->kernel, symbols->nr_kernel) =
			(struct kernel_symbol){ address, line + 3 };
	}
	sort(symbols->kernel, symbols->nr_kernel, sizeof(*symbols->kernel), by_address);
	if (!symbols->nr_kernel)
		complain("the kernel's frames stay numbers: /proc/kallsyms hides its addresses "
			 "(kernel.kptr_restrict)");
	return symbols;
}

static const char *kernel_name(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->nr_kernel;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols->kernel[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - symbols->kernel[low - 1].address < LONGEST_FUNCTION ?
		       symbols->kernel[low - 1].name :
		       NULL;
}

/* The process may be in a container, where the same path is another file than ours. */
static int open_below_root(Dwfl_Module *module, void **image, const char *path, Dwarf_Addr base,
			   char **opened_path, Elf **elf)
{
	(void)module, (void)base, (void)opened_path, (void)elf;
	if (*path != '/' || !strncmp(path, "/dev/", strlen("/dev/")))
		return -1;
	return openat(((struct image *)*image)->root_fd, path + 1,
		      O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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
	static const Dwfl_Callbacks callbacks = { open_below_root, dwfl_build_id_find_debuginfo };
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
		if (!strncmp(name, starts[i], strlen(starts[i])))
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
	/* Each address is where a call returns to, which may be past its function's end. */
	for (int i = 0; i < raw->kernel_bytes / 8; i++) {
		const char *name = kernel_name(symbols, raw->kernel[i] - 1);
		bool is_ours = name ? is_of_tracing(name) : !stack.count && symbols->nr_kernel;
		/* A hooked function calls our trampoline, which calls the function's body. */
		bool is_again = follows_ours && name && stack.count &&
				!strcmp(name, stack.frames[stack.count - 1]);

		if (!is_ours && !is_again)
			add_frame(&stack, name ? text_escaped(name) : NULL, raw->kernel[i]);
		follows_ours = is_ours;
	}
	stack.nr_kernel = stack.count;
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
