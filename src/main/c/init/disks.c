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

/* A tmpfs in which disks and files are mounted first. The new root hides it, so it is held open. */
static int backstage = -1;
static unsigned places;
static const char *targets[MAX_MOUNTS], *written[MAX_MOUNTS];
static size_t target_count, written_count;

static const char *new_place(void) {
    if (backstage < 0 && mkdir("/backstage", 0700) == 0 &&
        mount("tmpfs", "/backstage", "tmpfs", 0, NULL) == 0) {
        backstage = open("/backstage", O_PATH | O_CLOEXEC);
    }
    return text("/proc/self/fd/%d/%u", backstage, places++);
}

/* An image's link that leads nowhere yet, like /var/run to /run, is followed. */
static bool make(const char *path, bool is_folder, int links) {
    char destination[4096];
    const char *name = strrchr(path, '/');
    if (access(path, F_OK) == 0) {
        return true;
    }
    const char *parent = text("%.*s", (int)(name - path), path);
    if (errno != ENOENT || (name != path && !make(parent, true, links))) {
        return false;
    }
    ssize_t length = readlink(path, destination, sizeof destination);
    if (length > 0 && links > 0) {
        bool absolute = destination[0] == '/';
        return make(text("%s%s%.*s", absolute ? "" : parent, absolute ? "" : "/", (int)length, destination),
                    is_folder, links - 1);
    }
    return (is_folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) == 0 || errno == EEXIST;
}

bool make_folders(const char *path) {
    return make(path, true, MAX_LINKS);
}

static bool remember(const char *target) {
    if (target_count < MAX_MOUNTS) {
        targets[target_count++] = text("%s", target);
    }
    return true;
}

static bool bind(const char *source, const char *target, bool writable) {
    struct stat facts;
    return stat(source, &facts) == 0 && make(target, S_ISDIR(facts.st_mode), MAX_LINKS) &&
           mount(source, target, NULL, MS_BIND, NULL) == 0 && remember(target) &&
           (writable || mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0);
}

static bool grow(int disk, const char *place) {
    uint32_t blocks = 0;
    uint64_t room = (uint64_t)lseek(disk, 0, SEEK_END) / BLOCK_BYTES;
    if (pread(disk, &blocks, sizeof blocks, SUPERBLOCK_COUNT_OFFSET) != sizeof blocks || blocks >= room) {
        return true;
    }
    int top = open(place, O_RDONLY | O_CLOEXEC);
    return ioctl(top, RESIZE_EXT4, &room) == 0 && close(top) == 0;
}

/* Returns where it is mounted, or NULL. Its unused parts read as zeros, so the kernel need not write any. */
static const char *mount_backstage(const char *device) {
    const char *place = new_place();
    int disk = hardware_open(device, O_RDONLY);
    int is_protected = 1;
    bool writable = ioctl(disk, BLKROGET, &is_protected) == 0 && !is_protected;
    if (disk < 0 || mkdir(place, 0700) != 0 ||
        mount(device, place, "ext4", writable ? 0 : MS_RDONLY, "noinit_itable,errors=remount-ro") != 0) {
        return NULL;
    }
    if (writable && written_count < MAX_MOUNTS) {
        written[written_count++] = place;
    }
    return (!writable || grow(disk, place)) && close(disk) == 0 ? place : NULL;
}

bool disks_enter_root(const char *image, const char *scratch) {
    const char *lower = mount_backstage(image);
    const char *layer = lower == NULL ? NULL : mount_backstage(scratch);
    if (layer == NULL || !make_folders(text("%s/upper", layer)) || !make_folders(text("%s/work", layer)) ||
        mkdir("/new", 0755) != 0 ||
        mount("overlay", "/new", "overlay", 0,
              text("lowerdir=%s,upperdir=%s/upper,workdir=%s/work", lower, layer, layer)) != 0) {
        return false;
    }
    for (const char **kept = (const char *[]){"/dev", "/sys", "/proc", NULL}; *kept != NULL; kept++) {
        const char *place = text("/new%s", *kept);
        unlink(place);
        if (!make_folders(place) || mount(*kept, place, NULL, MS_MOVE, NULL) != 0) {
            return false;
        }
    }
    return chdir("/new") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0 &&
           chdir("/") == 0;
}

bool disks_mount(const char *device, const char *inner, const char *target, bool writable) {
    const char *place = mount_backstage(device);
    return place != NULL && bind(text("%s/%s", place, inner), target, writable);
}

bool disks_mount_virtual(const char *type, const char *target, char *options) {
    unsigned long flags = 0;
    const char *data = "";
    struct stat covered;
    if (strcmp(type, "tmpfs") == 0 && stat(target, &covered) == 0) {
        data = text("mode=%o,", covered.st_mode & 07777); /* as a container's does */
    }
    for (const char *word = strtok(options, ","); word != NULL; word = strtok(NULL, ",")) {
        const struct option *option = OPTIONS, *end = OPTIONS + sizeof OPTIONS / sizeof *OPTIONS;
        while (option < end && strcmp(option->name, word) != 0) {
            option++;
        }
        flags = option < end ? (flags | option->set) & ~option->clear : flags;
        data = option < end ? data : text("%s%s,", data, word);
    }
    return make_folders(target) && mount(type, target, type, flags, data) == 0 && remember(target);
}

bool disks_place_file(const char *target, const char *bytes, size_t length, uid_t uid, gid_t gid, mode_t mode,
                      bool writable) {
    const char *place = new_place();
    int file = open(place, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && write_fully(file, bytes, length) == length && fchown(file, uid, gid) == 0 &&
           fchmod(file, mode) == 0 && close(file) == 0 && bind(place, target, writable);
}

bool disks_keep_writable(const char *target) {
    return make_folders(target) && bind(target, target, true);
}

bool disks_seal(const char *target) {
    return mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) == 0;
}

/* The disk below the root cannot be unmounted, and a read-only one is as clean. */
void disks_release(void) {
    sync();
    while (target_count > 0) {
        umount2(targets[--target_count], MNT_DETACH);
    }
    while (written_count > 0) {
        const char *place = written[--written_count];
        mount(NULL, place, NULL, MS_REMOUNT | MS_RDONLY, NULL);
        umount2(place, 0);
    }
}
