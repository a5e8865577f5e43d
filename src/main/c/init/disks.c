#include "disks.h"
#include "../common/io.h"
#include "hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MOUNTS 1024
#define MAX_LINKS 16
#define RESIZE_EXT4 _IOW('f', 16, uint64_t)
#define BLOCK_BYTES 4096
#define SUPERBLOCK_COUNT_OFFSET (1024 + 4)

struct option {
    const char *name;
    unsigned long set, clear;
};

static const struct option OPTIONS[] = {
    {"ro", MS_RDONLY, 0},         {"rw", 0, MS_RDONLY},     {"nosuid", MS_NOSUID, 0},
    {"suid", 0, MS_NOSUID},       {"noexec", MS_NOEXEC, 0}, {"exec", 0, MS_NOEXEC},
    {"noatime", MS_NOATIME, 0},   {"atime", 0, MS_NOATIME}, {"nodev", MS_NODEV, 0},
    {"relatime", MS_RELATIME, 0},
};

/* A tmpfs for mounting disks and files before they are bound. Held open, because the new root hides it. */
static int staging = -1;
static unsigned staging_count;
static const char *targets[MAX_MOUNTS], *writable_disks[MAX_MOUNTS];
static size_t target_count, writable_count;

static const char *new_staging_path(void) {
    if (staging < 0 && mkdir("/backstage", 0700) == 0 &&
        mount("tmpfs", "/backstage", "tmpfs", 0, NULL) == 0) {
        staging = open("/backstage", O_PATH | O_CLOEXEC);
    }
    return text("/proc/self/fd/%d/%u", staging, staging_count++);
}

/* Creates a file or directory and its parents. Follows an image's dangling links, such as /var/run. */
static bool create_path(const char *path, bool is_directory, int links) {
    char destination[4096];
    const char *name = strrchr(path, '/');
    if (access(path, F_OK) == 0) {
        return true;
    }
    const char *parent = text("%.*s", (int)(name - path), path);
    if (errno != ENOENT || (name != path && !create_path(parent, true, links))) {
        return false;
    }
    ssize_t length = readlink(path, destination, sizeof destination);
    if (length > 0 && links > 0) {
        bool absolute = destination[0] == '/';
        return create_path(
            text("%s%s%.*s", absolute ? "" : parent, absolute ? "" : "/", (int)length, destination),
            is_directory, links - 1);
    }
    return (is_directory ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) == 0 || errno == EEXIST;
}

bool make_directories(const char *path) {
    return create_path(path, true, MAX_LINKS);
}

static bool track_mount(const char *target) {
    if (target_count < MAX_MOUNTS) {
        targets[target_count++] = text("%s", target);
    }
    return true;
}

static bool bind(const char *source, const char *target, bool writable) {
    struct stat info;
    return stat(source, &info) == 0 && create_path(target, S_ISDIR(info.st_mode), MAX_LINKS) &&
           mount(source, target, NULL, MS_BIND, NULL) == 0 && track_mount(target) &&
           (writable || disks_make_read_only(target));
}

static bool grow(int disk, const char *path) {
    uint32_t blocks = 0;
    uint64_t capacity = (uint64_t)lseek(disk, 0, SEEK_END) / BLOCK_BYTES;
    if (pread(disk, &blocks, sizeof blocks, SUPERBLOCK_COUNT_OFFSET) != sizeof blocks || blocks >= capacity) {
        return true;
    }
    int top = open(path, O_RDONLY | O_CLOEXEC);
    return ioctl(top, RESIZE_EXT4, &capacity) == 0 && close(top) == 0;
}

/* Returns the mount point, or NULL. Unused blocks already read as zeros, so noinit_itable is safe. */
static const char *mount_staged(const char *device) {
    const char *path = new_staging_path();
    int disk = hardware_open(device, O_RDONLY);
    int read_only = 1;
    bool writable = ioctl(disk, BLKROGET, &read_only) == 0 && !read_only;
    if (disk < 0 || mkdir(path, 0700) != 0 ||
        mount(device, path, "ext4", writable ? 0 : MS_RDONLY, "noinit_itable,errors=remount-ro") != 0) {
        return NULL;
    }
    if (writable && writable_count < MAX_MOUNTS) {
        writable_disks[writable_count++] = path;
    }
    return (!writable || grow(disk, path)) && close(disk) == 0 ? path : NULL;
}

bool disks_enter_root(const char *image, const char *scratch) {
    const char *lower = mount_staged(image);
    const char *layer = lower == NULL ? NULL : mount_staged(scratch);
    if (layer == NULL || !make_directories(text("%s/upper", layer)) ||
        !make_directories(text("%s/work", layer)) || mkdir("/new", 0755) != 0 ||
        mount("overlay", "/new", "overlay", 0,
              text("lowerdir=%s,upperdir=%s/upper,workdir=%s/work", lower, layer, layer)) != 0) {
        return false;
    }
    for (const char **kept = (const char *[]){"/dev", "/sys", "/proc", NULL}; *kept != NULL; kept++) {
        const char *path = text("/new%s", *kept);
        unlink(path);
        if (!make_directories(path) || mount(*kept, path, NULL, MS_MOVE, NULL) != 0) {
            return false;
        }
    }
    return chdir("/new") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0 &&
           chdir("/") == 0;
}

bool disks_mount(const char *device, const char *inner, const char *target, bool writable) {
    const char *path = mount_staged(device);
    return path != NULL && bind(text("%s/%s", path, inner), target, writable);
}

bool disks_mount_virtual(const char *type, const char *target, char *options) {
    unsigned long flags = 0;
    const char *data = "";
    struct stat covered;
    if (strcmp(type, "tmpfs") == 0 && stat(target, &covered) == 0) {
        data = text("mode=%o,", covered.st_mode & 07777); /* as in a container */
    }
    for (const char *arg = strtok(options, ","); arg != NULL; arg = strtok(NULL, ",")) {
        const struct option *option = OPTIONS, *end = OPTIONS + sizeof OPTIONS / sizeof *OPTIONS;
        while (option < end && strcmp(option->name, arg) != 0) {
            option++;
        }
        flags = option < end ? (flags | option->set) & ~option->clear : flags;
        data = option < end ? data : text("%s%s,", data, arg);
    }
    return make_directories(target) && mount(type, target, type, flags, data) == 0 && track_mount(target);
}

bool disks_mount_file(const char *target, const char *bytes, size_t length, uid_t uid, gid_t gid, mode_t mode,
                      bool writable) {
    const char *path = new_staging_path();
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && write_fully(file, bytes, length) == length && fchown(file, uid, gid) == 0 &&
           fchmod(file, mode) == 0 && close(file) == 0 && bind(path, target, writable);
}

bool disks_keep_writable(const char *target) {
    return make_directories(target) && bind(target, target, true);
}

bool disks_make_read_only(const char *target) {
    return mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0;
}

/* The disk under the root cannot be unmounted, but remounting it read-only leaves it just as clean. */
void disks_unmount_all(void) {
    sync();
    while (target_count > 0) {
        umount2(targets[--target_count], MNT_DETACH);
    }
    while (writable_count > 0) {
        const char *path = writable_disks[--writable_count];
        mount(NULL, path, NULL, MS_REMOUNT | MS_RDONLY, NULL);
        umount2(path, 0);
    }
}
