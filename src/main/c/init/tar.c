/*
 * The host never mounts a disk that a guest has written to. To read one, another guest converts it to a tar
 * archive. Every entry has a pax header, so names and numbers have no length limit.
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

static void put_header(char type, const struct stat *info, uint64_t size) {
    struct header header = {.name = "entry", .type = type, .uid = "0", .gid = "0", .mtime = "0"};
    memcpy(header.magic, "ustar\00000", sizeof header.magic);
    memset(header.sum, ' ', sizeof header.sum);
    snprintf(header.mode, sizeof header.mode, "%07o", info->st_mode & 07777);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)(size > UINT32_MAX ? 0 : size));
    snprintf(header.major, sizeof header.major, "%07o", major(info->st_rdev) & MAX_OCTAL);
    snprintf(header.minor, sizeof header.minor, "%07o", minor(info->st_rdev) & MAX_OCTAL);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++) {
        sum += ((const unsigned char *)&header)[i];
    }
    snprintf(header.sum, sizeof header.sum, "%06o", sum & 0777777);
    put(&header, sizeof header);
}

/* A pax record's length includes its own digits. */
static void add_record(FILE *records, const char *prefix, const char *key, const char *value, size_t length) {
    size_t rest = strlen(prefix) + strlen(key) + length + strlen(" =\n");
    size_t total = rest + (size_t)snprintf(NULL, 0, "%zu", rest + (size_t)snprintf(NULL, 0, "%zu", rest));
    fprintf(records, "%zu %s%s=", total, prefix, key);
    fwrite(value, 1, length, records);
    fputc('\n', records);
}

static void add_number(FILE *records, const char *key, long long number) {
    char digits[24];
    add_record(records, "", key, digits, (size_t)snprintf(digits, sizeof digits, "%lld", number));
}

static void add_xattrs(FILE *records, const char *path) {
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
        add_record(records, "SCHILY.xattr.", escaped, chunk, (size_t)size);
    }
}

static int compare_inodes(const void *one, const void *other) {
    ino_t left = ((const struct first_name *)one)->inode, right = ((const struct first_name *)other)->inode;
    return (left > right) - (left < right);
}

/* Returns the path under which this inode was already archived, or NULL. */
static const char *earlier_name(const FTSENT *entry) {
    static void *known;
    if (S_ISDIR(entry->fts_statp->st_mode) || entry->fts_statp->st_nlink < 2) {
        return NULL;
    }
    struct first_name *candidate = allocate(1, sizeof *candidate);
    *candidate = (struct first_name){entry->fts_statp->st_ino, text("%s", entry->fts_path)};
    struct first_name **found = tsearch(candidate, &known, compare_inodes);
    if (found == NULL) {
        die("out of memory");
    }
    return *found == candidate ? NULL : (*found)->path;
}

/* Finds the next data extent at or after `*end`. Returns false if there is none. */
static bool next_extent(int file, off_t *start, off_t *end) {
    errno = 0;
    *start = lseek(file, *end, SEEK_DATA);
    *end = *start < 0 ? *start : lseek(file, *start, SEEK_HOLE);
    if (*end < 0 && errno != ENXIO) {
        die("cannot read a file");
    }
    return *end >= 0;
}

/* Builds a GNU sparse 1.0 extent map, whose last entry is the file's size. Returns the data size. */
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
    const struct stat *info = entry->fts_statp;
    const char *link_target = earlier_name(entry);
    char type = link_target != NULL ? '1' : type_of(info->st_mode);
    int file = type == '0' ? open(entry->fts_accpath, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    char *map = NULL;
    size_t map_length = 0;
    uint64_t data = type == '0' ? map_extents(file, info->st_size, &map, &map_length) : 0;
    bool sparse = type == '0' && data < (uint64_t)info->st_size;
    uint64_t size = data + (sparse ? (map_length + BLOCK - 1) / BLOCK * BLOCK : 0);
    char *bytes, time[48];
    size_t length;
    FILE *records = open_memstream(&bytes, &length);
    ssize_t link = type == '2' ? readlink(entry->fts_accpath, chunk, sizeof chunk) : 0;
    if (records == NULL || link < 0) {
        die("cannot read %s", entry->fts_path);
    }
    add_record(records, "", sparse ? "GNU.sparse.name" : "path", entry->fts_path, strlen(entry->fts_path));
    if (sparse) {
        add_number(records, "GNU.sparse.major", 1);
        add_number(records, "GNU.sparse.minor", 0);
        add_number(records, "GNU.sparse.realsize", info->st_size);
    }
    if (type == '1' || type == '2') {
        add_record(records, "", "linkpath", link_target != NULL ? link_target : chunk,
                   link_target != NULL ? strlen(link_target) : (size_t)link);
    }
    add_number(records, "uid", info->st_uid);
    add_number(records, "gid", info->st_gid);
    if (size > UINT32_MAX) {
        add_number(records, "size", (long long)size);
    }
    add_record(records, "", "mtime", time,
               (size_t)snprintf(time, sizeof time, "%lld.%09ld", (long long)info->st_mtim.tv_sec,
                                info->st_mtim.tv_nsec));
    add_xattrs(records, entry->fts_accpath);
    if (fclose(records) != 0) {
        die("out of memory");
    }
    put_header('x', info, length);
    put(bytes, length);
    pad(length);
    free(bytes);
    put_header(type, info, size);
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

void write_tar(const char *directory) {
    static char buffer[CHUNK_BYTES];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    FTS *tree = chdir(directory) == 0 ? fts_open((char *[]){".", NULL}, FTS_PHYSICAL, NULL) : NULL;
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
        die("cannot read %s", directory);
    }
    put(ZEROS, sizeof ZEROS);
    if (fflush(stdout) != 0) {
        die("cannot write the archive");
    }
}
