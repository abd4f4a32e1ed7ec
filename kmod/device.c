// SPDX-License-Identifier: GPL-2.0-only
/* /dev/numatrace_lab: an instrument for experiments on NUMA placement and reclaim. */
#include <linux/capability.h>
#include <linux/compat.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"

union lab_argument {
	struct lab_info info;
	struct lab_alloc alloc;
	struct lab_hold hold;
	struct lab_zones zones;
	struct lab_cache cache;
};

static int lab_info(struct lab_user *user, struct lab_info *info)
{
	unsigned int node;

	info->version = LAB_VERSION;
	info->max_order = LAB_MAX_ORDER;
	info->spare_pages = lab_spare_pages();
	info->held_pages = user->allocated.pages;
	for (node = 0; node < nr_node_ids; node++)
		info->held_pages += user->held[node].pages;
	return 0;
}

static int free_everything(struct lab_user *user)
{
	unsigned int node;

	lab_blocks_free(&user->allocated);
	for (node = 0; node < nr_node_ids; node++)
		lab_blocks_free(&user->held[node]);
	return 0;
}

static int dispatch(struct lab_user *user, unsigned int command, union lab_argument *argument)
{
	switch (command) {
	case LAB_INFO:
		return lab_info(user, &argument->info);
	case LAB_ALLOC:
		return lab_alloc(user, &argument->alloc);
	case LAB_HOLD:
		return lab_hold(user, &argument->hold);
	case LAB_RELEASE:
		return free_everything(user);
	case LAB_ZONES:
		return lab_zones(&argument->zones);
	case LAB_CACHE:
		return lab_cache(&argument->cache);
	default:
		return -ENOTTY;
	}
}

static long lab_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct lab_user *user = file->private_data;
	void __user *outside = (void __user *)address;
	size_t size = _IOC_SIZE(command);
	union lab_argument argument;
	int err;

	if (_IOC_TYPE(command) != LAB_IOCTL_TYPE || size > sizeof(argument))
		return -ENOTTY;
	memset(&argument, 0, sizeof(argument));
	if (_IOC_DIR(command) & _IOC_WRITE && copy_from_user(&argument, outside, size))
		return -EFAULT;
	if (mutex_lock_killable(&user->lock))
		return -EINTR;
	err = dispatch(user, command, &argument);
	mutex_unlock(&user->lock);
	if (err != -ENOTTY && _IOC_DIR(command) & _IOC_READ &&
	    copy_to_user(outside, &argument, size))
		return -EFAULT;
	return err;
}

static int lab_open(struct inode *inode, struct file *file)
{
	struct lab_user *user;
	unsigned int node;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	user = kvzalloc(struct_size(user, held, nr_node_ids), GFP_KERNEL);
	if (!user)
		return -ENOMEM;
	mutex_init(&user->lock);
	lab_blocks_init(&user->allocated);
	for (node = 0; node < nr_node_ids; node++)
		lab_blocks_init(&user->held[node]);
	file->private_data = user;
	return nonseekable_open(inode, file);
}

static int lab_release(struct inode *inode, struct file *file)
{
	struct lab_user *user = file->private_data;

	free_everything(user);
	mutex_destroy(&user->lock);
	kvfree(user);
	return 0;
}

static const struct file_operations lab_operations = {
	.owner = THIS_MODULE,
	.open = lab_open,
	.release = lab_release,
	.unlocked_ioctl = lab_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice lab_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = LAB_NAME,
	.fops = &lab_operations,
	.mode = 0600,
};
module_misc_device(lab_device);

MODULE_DESCRIPTION("Controlled page allocations for NUMA experiments");
MODULE_LICENSE("GPL");
