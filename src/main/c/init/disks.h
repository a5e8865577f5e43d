/* The guest's mounts. Each function returns false on failure, with errno set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Switches to a root that overlays the scratch disk on the image, and moves /dev, /proc and /sys into it. */
bool disks_enter_root(const char *image, const char *scratch);

/* Mounts `inner`, a path on a disk, at `target`. Grows a file system that is smaller than its disk. */
bool disks_mount(const char *device, const char *inner, const char *target, bool writable);

/* Mounts a file system that has no disk, such as tmpfs. The options are as in fstab. */
bool disks_mount_virtual(const char *type, const char *target, char *options);

/* Mounts an in-memory file at `target`. */
bool disks_mount_file(const char *target, const char *bytes, size_t length, uid_t uid, gid_t gid, mode_t mode,
                      bool writable);

/* Binds a directory onto itself, so that it stays writable when the root becomes read-only. */
bool disks_keep_writable(const char *target);

/* Makes one mount read-only. */
bool disks_make_read_only(const char *target);

bool make_directories(const char *path);

/* Flushes and unmounts everything, so that each disk is left clean. */
void disks_unmount_all(void);
