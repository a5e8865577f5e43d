/* Makes one inode the same as another: contents, holes, owner, mode, extended attributes and times. */
#ifndef REEVE_INODE_H
#define REEVE_INODE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* The exit code when a write would leave less than `reserve_bytes` free. */
#define NO_ROOM 3

struct inode_source {
    int fd; /* opened with O_PATH */
    struct stat facts;
    const char *name; /* for messages */
};

/* Creates `target`, or updates an earlier copy of the same type. A directory's entries are not copied. */
void inode_copy(const struct inode_source *source, const char *target, uint64_t reserve_bytes);

/*
 * Returns true if any change from now on will show in the inode's ctime. For that it writes a file's dirty
 * pages to disk, which makes the next write through a shared mapping fault, and so update the ctime.
 */
bool inode_track(const struct inode_source *source);

#endif
