/*
 * Copies a tree in several passes while it is being modified. See docs/internals/formats.md.
 *
 * A pass copies inodes, not paths: each goes to a numbered file in a pool, and its names are only listed. So
 * renames, hard links and deletions need no special handling. The tree is built from the last list, after the
 * writers have resumed. Every name is opened relative to its open directory and no link is followed, so a
 * writer cannot redirect the copy outside the tree.
 */
#include "../common/io.h"
#include "inode.h"
#include "modes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_DEPTH 2048
#define NUMBER_BYTES 24

struct copy {
    dev_t device;
    ino_t inode;
    mode_t type;
    struct timespec changed, times[2];
    bool tracked;  /* up to date while the source's ctime equals `changed` */
    unsigned pass; /* the last pass that saw it */
    uint64_t number;
    struct copy *next;
};

/* Names are listed in pre-order: each directory comes before its entries. */
struct name {
    struct name *next;
    struct copy *copy;
    unsigned depth;
    char text[];
};

static void *by_inode;
static struct copy *copies;
static struct name *names, **names_end = &names;
static unsigned pass;
static bool tracking;
static uint64_t reserve_bytes;

static int compare(const void *one, const void *other) {
    const struct copy *left = one, *right = other;
    return left->device != right->device ? (left->device > right->device) - (left->device < right->device)
                                         : (left->inode > right->inode) - (left->inode < right->inode);
}

/* The pool is the working directory. */
static const char *file_of(const struct copy *copy) {
    static char file[NUMBER_BYTES];
    snprintf(file, sizeof file, "%llu", (unsigned long long)copy->number);
    return file;
}

static bool has_changed(const struct copy *copy, const struct stat *info) {
    return copy->changed.tv_sec != info->st_ctim.tv_sec || copy->changed.tv_nsec != info->st_ctim.tv_nsec;
}

/* True if another file may have reused the inode number, so that this is not a hard link to the copy. */
static bool is_reused(const struct copy *copy, const struct stat *info) {
    return copy->type != (info->st_mode & S_IFMT) ||
           (copy->pass == pass && has_changed(copy, info) && (S_ISDIR(copy->type) || info->st_nlink < 2));
}

static struct copy *copy_of(const struct stat *info) {
    static uint64_t count;
    struct copy key = {.device = info->st_dev, .inode = info->st_ino, .type = info->st_mode & S_IFMT};
    struct copy **found = tfind(&key, &by_inode, compare);
    if (found != NULL && !is_reused(*found, info)) {
        return *found;
    }
    if (found != NULL) {
        tdelete(&key, &by_inode, compare);
    }
    struct copy *copy = allocate(1, sizeof *copy);
    *copy = key;
    copy->number = ++count;
    copy->next = copies;
    if (tsearch(copy, &by_inode, compare) == NULL) {
        die("out of memory");
    }
    return copies = copy;
}

static void update(struct copy *copy, const struct inode_source *source) {
    const struct stat *info = &source->info;
    if (copy->tracked && !has_changed(copy, info)) {
        return;
    }
    copy->tracked = tracking && inode_track(source);
    copy->changed = info->st_ctim;
    copy->times[0] = info->st_atim;
    copy->times[1] = info->st_mtim;
    inode_copy(source, file_of(copy), reserve_bytes);
}

static void add_name(const char *text, struct copy *copy, unsigned depth) {
    struct name *name = allocate(1, sizeof *name + strlen(text) + 1);
    name->copy = copy;
    name->depth = depth;
    strcpy(name->text, text);
    *names_end = name;
    names_end = &name->next;
}

static void visit(int parent, const char *name, unsigned depth);

static void visit_entries(const struct inode_source *directory, unsigned depth) {
    errno = 0;
    if (depth > MAX_DEPTH) {
        die("its directories are nested deeper than the limit of %d", MAX_DEPTH);
    }
    int fd = openat(directory->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; entries != NULL && (errno = 0, entry = readdir(entries)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            visit(fd, entry->d_name, depth);
        }
    }
    if (errno != 0 && errno != ENOENT) {
        die("cannot list %s", directory->name);
    }
    if (entries != NULL) {
        closedir(entries);
    }
}

static void visit(int parent, const char *name, unsigned depth) {
    struct inode_source source = {.fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), .name = name};
    if (source.fd < 0 && errno == ENOENT && depth > 0) {
        return;
    }
    if (source.fd < 0 || fstat(source.fd, &source.info) != 0) {
        die("cannot read %s", name);
    }
    struct copy *copy = copy_of(&source.info);
    bool first = copy->pass != pass;
    copy->pass = pass;
    if (first) {
        update(copy, &source);
    }
    /* A directory is seen twice if it is moved during a pass. */
    if (first || !S_ISDIR(copy->type)) {
        add_name(name, copy, depth);
    }
    if (first && S_ISDIR(copy->type)) {
        visit_entries(&source, depth + 1);
    }
    close(source.fd);
}

static void drop_unseen(void) {
    for (struct copy **link = &copies, *copy; (copy = *link) != NULL;) {
        if (copy->pass == pass) {
            link = &copy->next;
            continue;
        }
        struct copy **found = tfind(copy, &by_inode, compare);
        if (found != NULL && *found == copy) {
            tdelete(copy, &by_inode, compare);
        }
        remove(file_of(copy));
        *link = copy->next;
        free(copy);
    }
}

static void run_pass(const char *source) {
    for (struct name *name; (name = names) != NULL; free(name)) {
        names = name->next;
    }
    names_end = &names;
    pass++;
    visit(AT_FDCWD, source, 0);
}

/* Builds a name and its subtree. Returns the next name outside that subtree. */
static const struct name *build(const struct name *name, int parent, const char *text) {
    const struct copy *copy = name->copy;
    if (!S_ISDIR(copy->type)) {
        if (linkat(AT_FDCWD, file_of(copy), parent, text, 0) != 0 && errno != EEXIST) {
            die("cannot create %s", text);
        }
        return name->next;
    }
    /* A name is listed twice if it is replaced during a pass. The first is kept. */
    struct stat other;
    bool placed = fstatat(parent, text, &other, AT_SYMLINK_NOFOLLOW) != 0;
    int directory = open(file_of(copy), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0 || (placed && renameat(AT_FDCWD, file_of(copy), parent, text) != 0)) {
        die("cannot create %s", text);
    }
    const struct name *next = name->next;
    while (next != NULL && next->depth > name->depth) {
        next = build(next, directory, next->text);
    }
    if (futimens(directory, copy->times) != 0) {
        die("cannot set the times of %s", text);
    }
    close(directory);
    return next;
}

int mirror(const char *source, const char *pool, const char *target, uint64_t reserve) {
    reserve_bytes = reserve;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (mkdir(pool, 0700) != 0 || chdir(pool) != 0) {
        die("cannot create %s", pool);
    }
    for (char command; read_fully(STDIN_FILENO, &command, 1);) {
        if (command == 'B' && names != NULL) {
            build(names, AT_FDCWD, target);
            pass++;
            drop_unseen(); /* empties the pool, whose names would count as hard links */
            return 0;
        }
        tracking = command == 'P';
        run_pass(source);
        if (tracking) {
            drop_unseen(); /* skipped on the final pass, because the writers are paused */
        }
        write_fully(STDOUT_FILENO, "\n", 1);
    }
    return 1;
}
