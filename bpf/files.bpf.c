// SPDX-License-Identifier: GPL-2.0-only
/* The names of files, taken while their pages come and go. */
#include "files.h"

#include "counters.h"

#define PATH_DEPTH 24

DEFINE_MAP(file_names, HASH, __u64, struct file_name, 4096);

/* Returns the path's new length, which is past FILE_PATH_SIZE if it does not fit. */
__noinline __u64 add_component(__u64 key, __u64 dentry, __u64 length)
{
	struct file_name *name = bpf_map_lookup_elem(&file_names, &key);
	long added;

	if (!name || length >= FILE_PATH_SIZE)
		return FILE_PATH_SIZE + 1;
	barrier_var(length);
	added = bpf_probe_read_kernel_str(name->path + length % FILE_PATH_SIZE, FILE_PATH_SIZE,
					  READ(dentry, dentry, d_name.name));
	return added > 0 ? length + added : FILE_PATH_SIZE + 1;
}

/* Returns 0 for the root. As a function it is verified once, and not for each level. */
__noinline __u64 parent_of(__u64 dentry)
{
	__u64 parent = READ_ADDRESS(dentry, dentry, d_parent);

	return parent == dentry ? 0 : parent;
}

/* Returns the path's length, or 0 if the inode has no name in memory or too long a one. */
__noinline __u32 write_path(__u64 key, __u64 inode)
{
	__u64 alias = READ_ADDRESS(inode, inode, i_dentry.first), length = 0;
	__u64 dentry = dentry_of_alias(alias);

	for (int depth = 0; alias && depth < PATH_DEPTH; depth++) {
		__u64 parent = parent_of(dentry);

		if (!parent)
			return length <= FILE_PATH_SIZE ? length : 0;
		length = add_component(key, dentry, length);
		dentry = parent;
	}
	return 0;
}

__noinline int name_file(__u64 id, __u64 page)
{
	static const struct file_name blank;
	__u64 key = in_epoch(id), inode;
	struct file_name *name;

	if (bpf_map_lookup_elem(&file_names, &key))
		return 0;
	bpf_map_update_elem(&file_names, &key, &blank, BPF_NOEXIST);
	name = bpf_map_lookup_elem(&file_names, &key);
	if (!name)
		return 0;
	inode = READ_ADDRESS(page, page, mapping, host);
	name->inode = READ(inode, inode, i_ino);
	name->device = READ(inode, inode, i_sb, s_dev);
	name->length = write_path(key, inode);
	return 0;
}
