// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/gfp.h"

#include "util/text.h"

#define BIT(n) (1U << (n))

/* Each is named after the first kernel that has it. RHEL 8 keeps the older one. */
static const struct gfp_layout known_layouts[] = {
	{ "5.1", .direct_reclaim = 10, .kswapd_reclaim = 11, .no_reserves = 19, .hardwall = 20,
	  .this_node = 21, .no_warning = 13, .tries_hard = 14, .write = 12 },
	{ "4.18", .direct_reclaim = 21, .kswapd_reclaim = 22, .no_reserves = 16, .hardwall = 17,
	  .this_node = 18, .no_warning = 9, .tries_hard = 10, .write = 8 },
};

static bool read_bit(const struct kernel_types *types, const char *name, uint8_t *bit)
{
	int64_t value = types_enum_value(types, name);

	*bit = value;
	return value >= 0 && value < 32;
}

struct gfp_layout gfp_layout_in(const struct kernel_types *types)
{
	struct gfp_layout layout = { "BTF" };

	if (read_bit(types, "___GFP_DIRECT_RECLAIM_BIT", &layout.direct_reclaim) &&
	    read_bit(types, "___GFP_KSWAPD_RECLAIM_BIT", &layout.kswapd_reclaim) &&
	    read_bit(types, "___GFP_NOMEMALLOC_BIT", &layout.no_reserves) &&
	    read_bit(types, "___GFP_HARDWALL_BIT", &layout.hardwall) &&
	    read_bit(types, "___GFP_NOWARN_BIT", &layout.no_warning) &&
	    read_bit(types, "___GFP_RETRY_MAYFAIL_BIT", &layout.tries_hard) &&
	    read_bit(types, "___GFP_WRITE_BIT", &layout.write) &&
	    read_bit(types, "___GFP_THISNODE_BIT", &layout.this_node))
		return layout;
	return (struct gfp_layout){};
}

struct gfp_layout gfp_layout_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_layouts); i++)
		if (!strcmp(known_layouts[i].name, name))
			return known_layouts[i];
	return (struct gfp_layout){};
}

struct gfp_layout gfp_layout_fitting(uint32_t user_gfp)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_layouts); i++)
		if (gfp_is_for_user(&known_layouts[i], user_gfp))
			return known_layouts[i];
	return (struct gfp_layout){};
}

bool gfp_is_for_user(const struct gfp_layout *layout, uint32_t gfp)
{
	uint32_t set = GFP_MOVABLE | BIT(layout->direct_reclaim) | BIT(layout->kswapd_reclaim) |
		       BIT(layout->hardwall);
	uint32_t clear = BIT(layout->no_reserves) | BIT(layout->this_node);

	return layout->name && (gfp & (set | clear)) == set;
}

struct gfp_masks gfp_masks_of(const struct gfp_layout *layout)
{
	if (!layout->name)
		return (struct gfp_masks){ .huge = UINT32_MAX };
	return (struct gfp_masks){
		.direct_reclaim = BIT(layout->direct_reclaim),
		.this_node = BIT(layout->this_node),
		.write = BIT(layout->write),
		.user = GFP_MOVABLE | BIT(layout->direct_reclaim),
		.huge = GFP_MOVABLE | BIT(layout->no_reserves),
		.has_fallback = BIT(layout->no_warning),
		.pool = GFP_MOVABLE | BIT(layout->this_node) | BIT(layout->tries_hard),
	};
}

#define LOW_BITS "DMA HIGHMEM DMA32 MOVABLE RECLAIMABLE HIGH IO FS "
/* The known layouts, from bit 0 on. Their higher bits depend on the kernel's options. */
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
