// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/gfp_names.h"

#include "util/text.h"

#define LOW_BITS "DMA HIGHMEM DMA32 MOVABLE RECLAIMABLE HIGH IO FS "
/* The layouts of gfp.c, from bit 0 on. Their higher bits depend on the kernel's options. */
#define OF_5_1                                                                           \
	LOW_BITS "ZERO ATOMIC DIRECT_RECLAIM KSWAPD_RECLAIM WRITE NOWARN RETRY_MAYFAIL " \
		 "NOFAIL NORETRY MEMALLOC COMP NOMEMALLOC HARDWALL THISNODE ACCOUNT"
#define OF_4_18                                                                  \
	LOW_BITS "WRITE NOWARN RETRY_MAYFAIL NOFAIL NORETRY MEMALLOC COMP ZERO " \
		 "NOMEMALLOC HARDWALL THISNODE ATOMIC ACCOUNT DIRECT_RECLAIM KSWAPD_RECLAIM"
#define ALL_KNOWN OF_5_1 " ZEROTAGS SKIP_ZERO SKIP_KASAN NOLOCKDEP NO_OBJ_EXT"

void gfp_names_read(struct gfp_names *names, const struct gfp_layout *layout)
{
	bool in_btf = !strcmp(layout->name, "BTF");
	struct kernel_types *types = in_btf ? types_open() : NULL;
	char *rest = strdupa(in_btf ? ALL_KNOWN : !strcmp(layout->name, "5.1") ? OF_5_1 : OF_4_18);
	const char *name;

	*names = (struct gfp_names){};
	for (int place = 0; (name = strsep(&rest, " ")); place++) {
		int64_t bit =
			types ? types_enum_value(types, PHRASE("___GFP_%s_BIT", name)) : place;

		if (bit >= 0 && bit < GFP_BITS && !names->bits[bit])
			names->bits[bit] = xasprintf("__GFP_%s", name);
	}
	types_close(types);
}

void gfp_names_free(struct gfp_names *names)
{
	for (int bit = 0; bit < GFP_BITS; bit++)
		free((char *)names->bits[bit]);
}
