/* All that the guest mounts. Each call returns false, with errno set, on failure. */
#ifndef REEVE_DISKS_H
#define REEVE_DISKS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes an image's disk under a writable one the root, and takes /dev, /proc and /sys along. */
bool disks_enter_root(const char *image, const char *scratch);

/* Shows `inner`, a path on a disk, at `target`. A file system that is smaller than its disk grows. */
bool disks_mount(const char *device, const char *inner, const char *target, bool writable);

/* A file system that has no disk. The options are as in fstab. */
bool disks_mount_virtual(const char *type, const char *target, char *options);

/* A file in memory. */
bool disks_place_file(const char *target, const char *bytes, size_t length, uid_t uid, gid_t gid, mode_t mode,
                      bool writable);

/* Makes a folder a mount of its own, so that it stays writable when the root is sealed. */
bool disks_keep_writable(const char *target);

/* Makes one mount read-only. */
bool disks_seal(const char *target);

bool make_folders(const char *path);

/* Writes everything out, and leaves each disk clean. */
void disks_release(void);

#endif
