/*
 * A disk that a guest has written to is never mounted on the host. To read one, another guest turns it into
 * an archive. Each entry has a pax header with its names and numbers, so that none has a limit.
 */
#include "../common/io.h"
#include "tools.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#define BLOCK 512
#define CHUNK_BYTES (64 << 10)
#define MAX_OCTAL 07777777u

struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], sum[8], type, link[100], magic[8];
    char user[32], group[32], major[8], minor[8], prefix[167];
};

struct first_name {
    ino_t inode;
    char *path;
};

static char chunk[CHUNK_BYTES];
static const char ZEROS[2 * BLOCK];

static void put(const void *bytes, size_t length) {
    if (fwrite(bytes, 1, length, stdout) != length) {
        die("cannot write the archive");
    }
}

static void pad(uint64_t length) {
    put(ZEROS, (BLOCK - length % BLOCK) % BLOCK);
}

static void put_header(char type, const struct stat *facts, uint64_t size) {
    struct header header = {.name = "entry", .type = type, .uid = "0", .gid = "0", .mtime = "0"};
    memcpy(header.magic, "ustar\00000", sizeof header.magic);
    memset(header.sum, ' ', sizeof header.sum);
    snprintf(header.mode, sizeof header.mode, "%07o", facts->st_mode & 07777);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)(size > UINT32_MAX ? 0 : size));
    snprintf(header.major, sizeof header.major, "%07o", major(facts->st_rdev) & MAX_OCTAL);
    snprintf(header.minor, sizeof header.minor, "%07o", minor(facts->st_rdev) & MAX_OCTAL);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++) {
        sum += ((const unsigned char *)&header)[i];
    }
    snprintf(header.sum, sizeof header.sum, "%06o", sum & 0777777);
    put(&header, sizeof header);
}

/* A record's length counts its own digits. */
static void note(FILE *records, const char *prefix, const char *key, const char *value, size_t length) {
    size_t rest = strlen(prefix) + strlen(key) + length + strlen(" =\n");
    size_t total = rest + (size_t)snprintf(NULL, 0, "%zu", rest + (size_t)snprintf(NULL, 0, "%zu", rest));
    fprintf(records, "%zu %s%s=", total, prefix, key);
    fwrite(value, 1, length, records);
    fputc('\n', records);
}

static void note_number(FILE *records, const char *key, long long number) {
    char digits[24];
    note(records, "", key, digits, (size_t)snprintf(digits, sizeof digits, "%lld", number));
}

static void note_attributes(FILE *records, const char *path) {
    static char keys[CHUNK_BYTES];
    ssize_t length = llistxattr(path, keys, sizeof keys);
    for (const char *key = keys; key < keys + (length < 0 ? 0 : length); key += strlen(key) + 1) {
        ssize_t size = lgetxattr(path, key, chunk, sizeof chunk);
        if (size < 0) {
            die("cannot read %s of %s", key, path);
        }
        char escaped[3 * XATTR_NAME_MAX + 1], *end = escaped;
        for (const char *next = key; *next != '\0'; next++) {
            end += sprintf(end, *next == '%' || *next == '=' ? "%%%02X" : "%c", *next);
        }
        note(records, "SCHILY.xattr.", escaped, chunk, (size_t)size);
    }
}

static int by_inode(const void *one, const void *other) {
    ino_t left = ((const struct first_name *)one)->inode, right = ((const struct first_name *)other)->inode;
    return (left > right) - (left < right);
}

/* NULL for the first of a file's names. */
static const char *earlier_name(const FTSENT *entry) {
    static void *known;
    if (S_ISDIR(entry->fts_statp->st_mode) || entry->fts_statp->st_nlink < 2) {
        return NULL;
    }
    struct first_name *own = allocate(1, sizeof *own);
    *own = (struct first_name){entry->fts_statp->st_ino, text("%s", entry->fts_path)};
    struct first_name **found = tsearch(own, &known, by_inode);
    if (found == NULL) {
        die("out of memory");
    }
    return *found == own ? NULL : (*found)->path;
}

/* The next stretch of data at or after `*end`. False past the last. */
static bool next_extent(int file, off_t *start, off_t *end) {
    errno = 0;
    *start = lseek(file, *end, SEEK_DATA);
    *end = *start < 0 ? *start : lseek(file, *start, SEEK_HOLE);
    if (*end < 0 && errno != ENXIO) {
        die("cannot read a file");
    }
    return *end >= 0;
}

/* Makes the map of GNU tar's sparse format 1.0, which ends with the file's size. Returns how much data there
 * is. */
static uint64_t map_extents(int file, off_t size, char **map, size_t *length) {
    uint64_t bytes = 0, count = 1;
    for (off_t start, end = 0; next_extent(file, &start, &end); count++) {
        bytes += (uint64_t)(end - start);
    }
    FILE *lines = open_memstream(map, length);
    fprintf(lines, "%llu\n", (unsigned long long)count);
    for (off_t start, end = 0; next_extent(file, &start, &end);) {
        fprintf(lines, "%lld\n%lld\n", (long long)start, (long long)(end - start));
    }
    fprintf(lines, "%lld\n0\n", (long long)size);
    if (fclose(lines) != 0) {
        die("out of memory");
    }
    return bytes;
}

static void put_extents(int file, const char *path) {
    for (off_t start, end = 0; next_extent(file, &start, &end);) {
        for (ssize_t length; start < end; start += length) {
            length =
                pread(file, chunk, end - start < CHUNK_BYTES ? (size_t)(end - start) : CHUNK_BYTES, start);
            if (length <= 0) {
                die("cannot read %s", path);
            }
            put(chunk, (size_t)length);
        }
    }
}

static char type_of(mode_t mode) {
    return S_ISDIR(mode)    ? '5'
           : S_ISLNK(mode)  ? '2'
           : S_ISCHR(mode)  ? '3'
           : S_ISBLK(mode)  ? '4'
           : S_ISFIFO(mode) ? '6'
                            : '0';
}

static void put_entry(const FTSENT *entry) {
    const struct stat *facts = entry->fts_statp;
    const char *twin = earlier_name(entry);
    char type = twin != NULL ? '1' : type_of(facts->st_mode);
    int file = type == '0' ? open(entry->fts_accpath, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    char *map = NULL;
    size_t map_length = 0;
    uint64_t data = type == '0' ? map_extents(file, facts->st_size, &map, &map_length) : 0;
    bool sparse = type == '0' && data < (uint64_t)facts->st_size;
    uint64_t size = data + (sparse ? (map_length + BLOCK - 1) / BLOCK * BLOCK : 0);
    char *bytes, time[48];
    size_t length;
    FILE *records = open_memstream(&bytes, &length);
    ssize_t link = type == '2' ? readlink(entry->fts_accpath, chunk, sizeof chunk) : 0;
    if (records == NULL || link < 0) {
        die("cannot read %s", entry->fts_path);
    }
    note(records, "", sparse ? "GNU.sparse.name" : "path", entry->fts_path, strlen(entry->fts_path));
    if (sparse) {
        note_number(records, "GNU.sparse.major", 1);
        note_number(records, "GNU.sparse.minor", 0);
        note_number(records, "GNU.sparse.realsize", facts->st_size);
    }
    if (type == '1' || type == '2') {
        note(records, "", "linkpath", twin != NULL ? twin : chunk,
             twin != NULL ? strlen(twin) : (size_t)link);
    }
    note_number(records, "uid", facts->st_uid);
    note_number(records, "gid", facts->st_gid);
    if (size > UINT32_MAX) {
        note_number(records, "size", (long long)size);
    }
    note(records, "", "mtime", time,
         (size_t)snprintf(time, sizeof time, "%lld.%09ld", (long long)facts->st_mtim.tv_sec,
                          facts->st_mtim.tv_nsec));
    note_attributes(records, entry->fts_accpath);
    if (fclose(records) != 0) {
        die("out of memory");
    }
    put_header('x', facts, length);
    put(bytes, length);
    pad(length);
    free(bytes);
    put_header(type, facts, size);
    if (sparse) {
        put(map, map_length);
        pad(map_length);
    }
    if (type == '0') {
        put_extents(file, entry->fts_path);
        pad(data);
        close(file);
    }
    free(map);
}

void pack(const char *folder) {
    static char buffer[CHUNK_BYTES];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    FTS *tree = chdir(folder) == 0 ? fts_open((char *[]){".", NULL}, FTS_PHYSICAL, NULL) : NULL;
    for (const FTSENT *entry; tree != NULL && (errno = 0, entry = fts_read(tree)) != NULL;) {
        if (entry->fts_info == FTS_ERR || entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
            entry->fts_info == FTS_DC) {
            errno = entry->fts_errno;
            die("cannot read %s", entry->fts_path);
        }
        if (entry->fts_info != FTS_DP && !S_ISSOCK(entry->fts_statp->st_mode)) {
            put_entry(entry);
        }
    }
    if (errno != 0) {
        die("cannot read %s", folder);
    }
    put(ZEROS, sizeof ZEROS);
    if (fflush(stdout) != 0) {
        die("cannot write the archive");
    }
}
