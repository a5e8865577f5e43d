#include "segments.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct name {
    char text[32];
};

struct census {
    uint32_t count;
    uint64_t oldest;
    uint64_t newest;
};

static struct name name_of(uint64_t number, const char *suffix) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%013" PRIu64 "%s", number, suffix);
    return name;
}

static struct census count_segments(int folder) {
    struct census census = {.oldest = UINT64_MAX};
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (entries == NULL) {
        return census;
    }
    for (struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        uint64_t number = strtoull(entry->d_name, NULL, 10);
        if (strcmp(entry->d_name, name_of(number, ".idx").text) == 0) {
            census.count++;
            census.oldest = number < census.oldest ? number : census.oldest;
            census.newest = number > census.newest ? number : census.newest;
        }
    }
    closedir(entries);
    return census;
}

int segments_open_folder(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 || errno != ENOENT) {
        return folder;
    }
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s/", path);
    for (char *slash = strchr(parent + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, 0700);
        *slash = '/';
    }
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

uint64_t segments_newest(int folder) {
    return count_segments(folder).newest;
}

int segments_open_index(int folder, uint64_t number, int flags) {
    return openat(folder, name_of(number, ".idx").text, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int segments_seal(int folder, uint64_t number) {
    int result = renameat(folder, CURRENT_LOG, folder, name_of(number, ".log").text);
    return result == 0 || errno == ENOENT ? 0 : -1;
}

/* The index goes first: a reader takes an index without a sealed log to belong to the current log. */
void segments_delete(int folder, uint64_t number) {
    unlinkat(folder, name_of(number, ".idx").text, 0);
    unlinkat(folder, name_of(number, ".log").text, 0);
}

void segments_prune(int folder, uint32_t keep) {
    struct census census = count_segments(folder);
    for (uint32_t left = census.count; left > keep; left--) {
        segments_delete(folder, census.oldest);
        if (left - 1 > keep) {
            census = count_segments(folder);
        }
    }
}
