/* SPDX-License-Identifier: GPL-2.0-only */
/* Files are counted by an id, and named only where the name will be shown. */
#pragma once

#include "kernel.h"

/* The generation tells apart the files that an inode number is given to in turn. */
static __always_inline __u64 file_id_from(__u64 device, __u32 generation, __u64 number)
{
	return ((device << 32 | generation) * GOLDEN_RATIO + number) % ROW_NAMED | ROW_NAMED;
}

/* @inode has a BTF type, so it is loaded from directly. Another file may have got its address. */
static __always_inline bool is_last_file(const struct last_file *last, const struct inode *inode)
{
	return last->inode == (__u64)inode && last->number == inode->i_ino &&
	       last->generation == inode->i_generation;
}

/* Make it the last file, and return its id. */
static __always_inline __u64 take_file(struct last_file *last, const struct inode *inode)
{
	last->inode = (__u64)inode;
	last->number = inode->i_ino;
	last->generation = inode->i_generation;
	last->id = file_id_from(inode->i_sb->s_dev, last->generation, last->number);
	return last->id;
}

/* A file's id from a page's address, which is slower to run but quicker to verify. */
static __always_inline __u64 file_id_of_page(__u64 page)
{
	__u64 inode = READ_ADDRESS(page, page, mapping, host);

	return file_id_from(READ(inode, inode, i_sb, s_dev), READ(inode, inode, i_generation),
			    READ(inode, inode, i_ino));
}

/* Give user space the name of the page's file, unless this epoch has it already. */
int name_file(__u64 id, __u64 page);
