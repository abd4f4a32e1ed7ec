// SPDX-License-Identifier: GPL-2.0-only
/* LAB_CACHE: which node holds each cached page of a file. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/pagemap.h>

#include "internal.h"

/* The lookup takes a reference, but neither loads the page nor marks it accessed. */
static s16 node_of_page(struct address_space *mapping, pgoff_t index)
{
	struct page *page = find_get_page(mapping, index);
	s16 node;

	if (!page)
		return LAB_NO_NODE;
	node = page_to_nid(page);
	put_page(page);
	return node;
}

static int report_pages(struct file *file, const struct lab_cache *request)
{
	s16 __user *nodes = u64_to_user_ptr(request->nodes);
	u32 i;

	if (!(file->f_mode & FMODE_READ))
		return -EBADF;
	if (!S_ISREG(file_inode(file)->i_mode))
		return -EINVAL;
	/* DAX and overlayfs files have no page cache of their own, so all would look uncached. */
	if (IS_DAX(file_inode(file)) || file_inode(file)->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC)
		return -EMEDIUMTYPE;
	for (i = 0; i < request->count; i++) {
		s16 node = node_of_page(file->f_mapping, request->first_page + i);

		if (put_user(node, nodes + i))
			return -EFAULT;
		if (lab_yield())
			return -EINTR;
	}
	return 0;
}

int lab_cache(const struct lab_cache *request)
{
	struct file *file;
	int err;

	if (!request->count || request->count > LAB_MAX_COUNT ||
	    request->first_page > (u64)MAX_LFS_FILESIZE >> PAGE_SHIFT)
		return -EINVAL;
	file = fget(request->fd);
	if (!file)
		return -EBADF;
	err = report_pages(file, request);
	fput(file);
	return err;
}
