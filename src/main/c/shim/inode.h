/* Copies one inode: its contents, holes, owner, mode, extended attributes and timestamps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* The exit code when a write would leave less than `reserve_bytes` free. */
#define EXIT_NO_SPACE 3

struct inode_source {
    int fd; /* opened with O_PATH */
    struct stat info;
    const char *name; /* for messages */
};

/* Creates `target`, or updates an earlier copy of the same type. A directory's entries are not copied. */
void inode_copy(const struct inode_source *source, const char *target, uint64_t reserve_bytes);

/* Returns true if every later change will update the inode's ctime. To ensure that, it flushes a file's dirty
 * pages: the next write through a shared mapping then faults, which updates the ctime. */
bool inode_track(const struct inode_source *source);
