#include "mounts.h"

#include "../common/io.h"
#include "handover.h"
#include "modes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* From linux/mount.h, which conflicts with sys/mount.h in some C libraries. */
#define TREE_CLONE 1
#define FROM_DESCRIPTOR 4
#define READ_ONLY 1
#define NO_DEVICES 4
#define WHOLE_TREE 0x8000
#define SYS_SET_ATTRIBUTES 442

struct mount_attributes {
    uint64_t set, clear, propagation, user_namespace;
};

static bool is_kind(const struct mount_step *step, const char *kind) {
    return strcmp(step->kind, kind) == 0;
}

/* Also makes it private, or a mount that later propagates from the host would be writable. */
static bool make_read_only(int directory, const char *path, int flags) {
    struct mount_attributes change = {.set = READ_ONLY, .propagation = MS_PRIVATE};
    return syscall(SYS_SET_ATTRIBUTES, directory, path, flags, &change, sizeof change) == 0;
}

static int clone_tree(const char *path, bool read_only) {
    int tree = (int)syscall(SYS_open_tree, AT_FDCWD, path, TREE_CLONE | O_CLOEXEC | WHOLE_TREE);
    return tree < 0 || !read_only || make_read_only(tree, "", AT_EMPTY_PATH | WHOLE_TREE) ? tree : -1;
}

/* A missing target is only ever in a tmpfs from an earlier step, because host paths already exist. */
static bool attach(int tree, const char *target) {
    struct stat top;
    if (tree < 0 || fstat(tree, &top) != 0) {
        return false;
    }
    make_parents(target, 0755);
    if (S_ISDIR(top.st_mode)) {
        mkdir(target, 0755);
    } else {
        mknod(target, S_IFREG | 0644, 0);
    }
    return syscall(SYS_move_mount, tree, "", AT_FDCWD, target, FROM_DESCRIPTOR) == 0 && close(tree) == 0;
}

/* Sources are host paths, so they are opened before any step mounts over them. */
static bool open_source(struct mount_step *step) {
    if (is_kind(step, "terminal")) {
        const char *name = ttyname(STDIN_FILENO);
        step->tree = name == NULL ? -1 : clone_tree(name, false);
        return true;
    }
    if (is_kind(step, "bind") || is_kind(step, "view")) {
        step->tree = clone_tree(step->source, is_kind(step, "view"));
        return step->tree >= 0 || (step->optional && (errno == ENOENT || errno == EACCES));
    }
    return true;
}

static bool mask(const char *target) {
    struct stat info;
    if (stat(target, &info) != 0) {
        return errno == ENOENT;
    }
    return S_ISDIR(info.st_mode) ? mount("tmpfs", target, "tmpfs", MS_RDONLY, NULL) == 0
                                 : attach(clone_tree("/dev/null", true), target);
}

/* Opens it through a read-only mount, because a container runtime chowns the streams. */
static bool redirect_stdin(const char *device) {
    int input = attach(clone_tree(device, true), device) ? open(device, O_RDONLY | O_CLOEXEC) : -1;
    return input >= 0 && dup2(input, STDIN_FILENO) >= 0 && close(input) == 0;
}

static bool make_node(const struct mount_step *step) {
    unsigned major, minor;
    errno = EINVAL;
    return sscanf(step->source, "%u:%u", &major, &minor) == 2 &&
           mknod(step->target, S_IFCHR, makedev(major, minor)) == 0 && chmod(step->target, 0666) == 0;
}

static bool apply_step(const struct mount_step *step) {
    if (is_kind(step, "bind") || is_kind(step, "view") || is_kind(step, "terminal")) {
        return step->tree < 0 || attach(step->tree, step->target);
    }
    if (is_kind(step, "freeze") || is_kind(step, "seal")) {
        return make_read_only(AT_FDCWD, step->target, is_kind(step, "freeze") ? WHOLE_TREE : 0);
    }
    if (is_kind(step, "protect")) {
        return attach(clone_tree(step->target, true), step->target) || (step->optional && errno == ENOENT);
    }
    if (is_kind(step, "input")) {
        return redirect_stdin(step->target);
    }
    if (is_kind(step, "mask")) {
        return mask(step->target);
    }
    if (is_kind(step, "nodev") || is_kind(step, "readonly")) {
        struct mount_attributes change = {.set = is_kind(step, "nodev") ? NO_DEVICES : READ_ONLY};
        return syscall(SYS_SET_ATTRIBUTES, AT_FDCWD, step->target, WHOLE_TREE, &change, sizeof change) == 0;
    }
    if (is_kind(step, "overlay")) {
        /* Layer paths are relative to the target, because mount options cannot express every path. */
        return chdir(step->target) == 0 && mount("overlay", ".", "overlay", 0, step->source) == 0;
    }
    make_parents(step->target, 0755);
    if (is_kind(step, "link")) {
        return symlink(step->source, step->target) == 0;
    }
    if (is_kind(step, "node")) {
        return make_node(step);
    }
    mkdir(step->target, 0755);
    if (is_kind(step, "jail")) {
        return mount("tmpfs", step->target, "tmpfs", MS_NOSUID, step->source) == 0;
    }
    unsigned long flags =
        MS_NOSUID | (is_kind(step, "devpts") ? 0 : MS_NODEV) | (is_kind(step, "tmpfs") ? 0 : MS_NOEXEC);
    return mount(step->kind, step->target, step->kind, flags, step->source) == 0;
}

static bool fail(const struct spec *spec, const struct mount_step *step) {
    int cause = errno;
    dprintf(handover_error_fd(spec), "reeve: cannot mount %s (%s): %s\n", step->target, step->kind,
            strerror(cause));
    errno = cause;
    return false;
}

int forbid_devices(const char *mount_point) {
    for (char state[BUFSIZ]; read(STDIN_FILENO, state, sizeof state) > 0;) {
    }
    struct mount_attributes change = {.set = NO_DEVICES};
    _exit(syscall(SYS_SET_ATTRIBUTES, AT_FDCWD, mount_point, 0, &change, sizeof change) == 0 ? 0 : 1);
}

bool mounts_apply(const struct spec *spec) {
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0) {
        return false;
    }
    for (size_t i = 0; i < spec->mount_count; i++) {
        if (!open_source(&spec->mounts[i])) {
            return fail(spec, &spec->mounts[i]);
        }
    }
    for (size_t i = 0; i < spec->mount_count; i++) {
        if (!apply_step(&spec->mounts[i])) {
            return fail(spec, &spec->mounts[i]);
        }
    }
    return true;
}
