#include "inode.h"

#include "../common/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define CHUNK_BYTES (256 << 10)
#define FD_PATH_BYTES 32
/* A second change within one timestamp tick does not alter the ctime. The coarsest tick is one second. */
#define SETTLED_SECONDS 2

/* This path refers to the inode itself, even if it is a symbolic link or has been replaced. */
static const char *path_of(const struct inode_source *source) {
    static char path[FD_PATH_BYTES];
    snprintf(path, sizeof path, "/proc/self/fd/%d", source->fd);
    return path;
}

static int open_contents(const struct inode_source *source) {
    int fd = open(path_of(source), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        die("cannot read %s", source->name);
    }
    return fd;
}

/* On other file systems, such as tmpfs, a write through mmap may update no timestamp. */
static bool mmap_updates_ctime(int fd) {
    struct statfs system;
    uint32_t type = fstatfs(fd, &system) == 0 ? (uint32_t)system.f_type : 0;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
           type == F2FS_SUPER_MAGIC;
}

bool inode_track(const struct inode_source *source) {
    if (source->info.st_ctim.tv_sec + SETTLED_SECONDS > time(NULL) || !mmap_updates_ctime(source->fd)) {
        return false;
    }
    if (!S_ISREG(source->info.st_mode)) {
        return true;
    }
    int fd = open_contents(source);
    unsigned flags = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    bool clean = sync_file_range(fd, 0, 0, flags) == 0;
    close(fd);
    return clean;
}

struct transfer {
    int from, to;
    off_t old_size; /* of the earlier copy */
    uint64_t reserve_bytes;
    const char *name;
};

static void write_chunk(const struct transfer *transfer, const char *bytes, size_t length, off_t at) {
    struct statfs space;
    if (fstatfs(transfer->to, &space) == 0 && space.f_blocks > 0 &&
        space.f_bavail * (uint64_t)space.f_bsize < transfer->reserve_bytes + length) {
        _exit(EXIT_NO_SPACE);
    }
    if (lseek(transfer->to, at, SEEK_SET) < 0 || write_fully(transfer->to, bytes, length) != length) {
        die("cannot copy %s", transfer->name);
    }
}

/* Writes only the chunks that differ, because cached reads are faster than writes and are never throttled. */
static void copy_extent(const struct transfer *transfer, off_t at, off_t end) {
    static char wanted[CHUNK_BYTES], present[CHUNK_BYTES];
    for (ssize_t length; at < end; at += length) {
        length = pread(transfer->from, wanted, end - at < CHUNK_BYTES ? (size_t)(end - at) : CHUNK_BYTES, at);
        if (length < 0) {
            die("cannot read %s", transfer->name);
        }
        if (length == 0) {
            return; /* it was truncated meanwhile, which the next pass detects */
        }
        if (at >= transfer->old_size || pread(transfer->to, present, (size_t)length, at) != length ||
            memcmp(wanted, present, (size_t)length) != 0) {
            write_chunk(transfer, wanted, (size_t)length, at);
        }
    }
}

static void make_hole(struct transfer *transfer, off_t at, off_t end) {
    if (at >= end || at >= transfer->old_size ||
        fallocate(transfer->to, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, end - at) == 0) {
        return;
    }
    transfer->old_size = at;
    if (ftruncate(transfer->to, at) != 0) {
        die("cannot copy %s", transfer->name);
    }
}

/* Returns the offset of the next data or hole, or `size` if there is none before it. */
static off_t seek(const struct transfer *transfer, off_t at, int what, off_t size) {
    off_t found = lseek(transfer->from, at, what);
    if (found < 0 && errno != ENXIO) {
        die("cannot read %s", transfer->name);
    }
    return found < 0 || found > size ? size : found;
}

static void copy_contents(const struct inode_source *source, const char *target, uint64_t reserve_bytes) {
    struct transfer transfer = {
        .from = open_contents(source), .reserve_bytes = reserve_bytes, .name = source->name};
    transfer.to = open(target, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (transfer.to < 0 || (transfer.old_size = lseek(transfer.to, 0, SEEK_END)) < 0) {
        die("cannot copy %s", source->name);
    }
    off_t size = source->info.st_size;
    bool cloned = ioctl(transfer.to, FICLONE, transfer.from) == 0;
    for (off_t at = 0; !cloned && at < size;) {
        off_t start = seek(&transfer, at, SEEK_DATA, size);
        make_hole(&transfer, at, start);
        at = seek(&transfer, start, SEEK_HOLE, size);
        copy_extent(&transfer, start, at);
    }
    if (ftruncate(transfer.to, size) != 0 || close(transfer.to) != 0) {
        die("cannot copy %s", source->name);
    }
    close(transfer.from);
}

/* Attributes that belong to a security module or another user namespace may be inaccessible. */
static bool is_inaccessible(int error) {
    return error == ENOTSUP || error == EPERM || error == EACCES || error == EINVAL || error == EOVERFLOW;
}

static void copy_attributes(const struct inode_source *source, const char *target) {
    static char keys[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t length = llistxattr(target, keys, sizeof keys);
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(keys + at) + 1) {
        lremovexattr(target, keys + at);
    }
    length = listxattr(path_of(source), keys, sizeof keys);
    if (length < 0 && !is_inaccessible(errno)) {
        die("cannot read the attributes of %s", source->name);
    }
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(keys + at) + 1) {
        ssize_t size = getxattr(path_of(source), keys + at, value, sizeof value);
        if ((size < 0 || lsetxattr(target, keys + at, value, (size_t)size, 0) != 0) && errno != ENODATA &&
            !is_inaccessible(errno)) {
            die("cannot copy the attribute %s of %s", keys + at, source->name);
        }
    }
}

static bool create_non_regular(const struct inode_source *source, const char *target) {
    if (S_ISDIR(source->info.st_mode)) {
        return mkdir(target, 0700) == 0 || errno == EEXIST;
    }
    unlink(target);
    if (!S_ISLNK(source->info.st_mode)) {
        return mknod(target, source->info.st_mode & S_IFMT, source->info.st_rdev) == 0;
    }
    static char link[PATH_MAX + 1];
    ssize_t length = readlinkat(source->fd, "", link, PATH_MAX);
    link[length < 0 ? 0 : length] = '\0';
    return length >= 0 && symlink(link, target) == 0;
}

void inode_copy(const struct inode_source *source, const char *target, uint64_t reserve_bytes) {
    const struct stat *info = &source->info;
    if (S_ISREG(info->st_mode)) {
        copy_contents(source, target, reserve_bytes);
    } else if (!create_non_regular(source, target)) {
        die("cannot copy %s", source->name);
    }
    /* In this order, because a change of owner clears capabilities and the set-user-ID bit. */
    if (lchown(target, info->st_uid, info->st_gid) != 0) {
        die("cannot copy the owner of %s", source->name);
    }
    copy_attributes(source, target);
    const struct timespec times[] = {info->st_atim, info->st_mtim};
    if ((!S_ISLNK(info->st_mode) && chmod(target, info->st_mode & 07777) != 0) ||
        utimensat(AT_FDCWD, target, times, AT_SYMLINK_NOFOLLOW) != 0) {
        die("cannot copy the mode and times of %s", source->name);
    }
}
