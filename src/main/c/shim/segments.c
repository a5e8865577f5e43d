#include "segments.h"

#include "../common/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct name {
    char text[32];
};

struct summary {
    uint32_t count;
    uint64_t oldest;
    uint64_t newest;
};

static struct name name_of(uint64_t number, const char *suffix) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%013" PRIu64 "%s", number, suffix);
    return name;
}

static struct summary count_segments(int directory) {
    struct summary summary = {.oldest = UINT64_MAX};
    int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (entries == NULL) {
        return summary;
    }
    for (struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        uint64_t number = strtoull(entry->d_name, NULL, 10);
        if (strcmp(entry->d_name, name_of(number, ".idx").text) == 0) {
            summary.count++;
            summary.oldest = number < summary.oldest ? number : summary.oldest;
            summary.newest = number > summary.newest ? number : summary.newest;
        }
    }
    closedir(entries);
    return summary;
}

int segments_open_directory(const char *path) {
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0 || errno != ENOENT) {
        return directory;
    }
    make_parents(path, 0700);
    mkdir(path, 0700);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

uint64_t segments_newest(int directory) {
    return count_segments(directory).newest;
}

int segments_open_index(int directory, uint64_t number, int flags) {
    return openat(directory, name_of(number, ".idx").text, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int segments_seal(int directory, uint64_t number) {
    int result = renameat(directory, CURRENT_LOG, directory, name_of(number, ".log").text);
    return result == 0 || errno == ENOENT ? 0 : -1;
}

/* Deletes the index first, because readers treat an index without a sealed log as the current log's. */
void segments_delete(int directory, uint64_t number) {
    unlinkat(directory, name_of(number, ".idx").text, 0);
    unlinkat(directory, name_of(number, ".log").text, 0);
}

void segments_prune(int directory, uint32_t keep) {
    struct summary summary = count_segments(directory);
    for (uint32_t left = summary.count; left > keep; left--) {
        segments_delete(directory, summary.oldest);
        if (left - 1 > keep) {
            summary = count_segments(directory);
        }
    }
}
