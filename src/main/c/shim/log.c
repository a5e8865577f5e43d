#include "log.h"

#include "../common/io.h"
#include "segments.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define INDEX_MAGIC "REEVIDX1"
#define MAX_LINE_SLACK (64u << 10)
#define MIN_INDEX_LIMIT (64u << 10)

struct header {
    char magic[8];
    uint64_t base;
};

/* A span runs from its offset to the next entry's, or to the end of the log. */
struct entry {
    uint64_t value; /* microseconds since the epoch; for SPAN_LOST, a count of bytes */
    uint32_t offset;
    uint32_t run_and_kind;
};

static uint64_t wall_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void close_segment(struct log *log) {
    if (log->data >= 0) {
        close(log->data);
    }
    if (log->index >= 0) {
        close(log->index);
    }
    log->data = log->index = -1;
    log->span = SPAN_NONE;
}

static int open_current(int directory, int flags) {
    return openat(directory, CURRENT_LOG, flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Continues an earlier run's segment, if its index and its log are still consistent. */
static bool resume_segment(struct log *log, int directory) {
    struct header header;
    struct entry last = {0};
    struct stat index, data;
    log->index = segments_open_index(directory, log->number, O_RDWR);
    log->data = open_current(directory, 0);
    if (fstat(log->index, &index) != 0 || fstat(log->data, &data) != 0 || data.st_size > INT32_MAX ||
        !read_fully(log->index, &header, sizeof header) || memcmp(header.magic, INDEX_MAGIC, 8) != 0) {
        return false;
    }
    log->base = be64toh(header.base);
    log->size = (uint32_t)data.st_size;
    log->index_size = (uint32_t)((size_t)index.st_size / sizeof last * sizeof last);
    if (log->index_size > sizeof header &&
        pread(log->index, &last, sizeof last, (off_t)(log->index_size - sizeof last)) != sizeof last) {
        return false;
    }
    return be32toh(last.offset) <= log->size;
}

/* Readers rely on this order: seal the old log, create the new index, create the new log. */
static bool create_segment(struct log *log, int directory) {
    uint64_t newest = segments_newest(directory);
    if (segments_seal(directory, newest) != 0) {
        return false;
    }
    /* Numbers are timestamps, so that they keep increasing after the directory is deleted. */
    uint64_t now = wall_microseconds() / 1000;
    uint64_t floor = (newest > log->number ? newest : log->number) + 1;
    uint64_t number = now > floor ? now : floor;
    struct header header = {.base = htobe64(log->base + log->size)};
    memcpy(header.magic, INDEX_MAGIC, sizeof header.magic);
    log->index = segments_open_index(directory, number, O_RDWR | O_CREAT | O_EXCL);
    if (log->index < 0 || write_fully(log->index, &header, sizeof header) != sizeof header ||
        (log->data = open_current(directory, O_CREAT | O_EXCL)) < 0) {
        segments_delete(directory, number);
        return false;
    }
    log->number = number;
    log->base += log->size;
    log->size = 0;
    log->index_size = sizeof header;
    segments_prune(directory, log->spec->log_files);
    return true;
}

static bool rotate(struct log *log) {
    close_segment(log);
    int directory = segments_open_directory(log->spec->log_dir);
    if (directory < 0) {
        return false;
    }
    bool created = create_segment(log, directory);
    if (!created) {
        close_segment(log);
    }
    close(directory);
    return created;
}

void log_open(struct log *log, const struct spec *spec) {
    *log = (struct log){.spec = spec, .data = -1, .index = -1, .lost = spec->lost_before};
    int directory = segments_open_directory(spec->log_dir);
    if (directory >= 0) {
        log->number = segments_newest(directory);
        bool resumed = log->number != 0 && resume_segment(log, directory);
        close(directory);
        if (!resumed) {
            rotate(log);
        }
    }
}

/* Past this size a segment ends at the next newline. The hard limit splits only very long lines. */
static uint32_t soft_limit(const struct log *log) {
    uint32_t slack = log->spec->log_size / 8;
    return log->spec->log_size - (slack < MAX_LINE_SLACK ? slack : MAX_LINE_SLACK);
}

static bool needs_rotation(const struct log *log) {
    struct stat data, index;
    if (log->data < 0 || fstat(log->data, &data) != 0 || fstat(log->index, &index) != 0) {
        return true;
    }
    bool tampered = data.st_nlink == 0 || index.st_nlink == 0 || data.st_size != (off_t)log->size;
    bool index_full = log->index_size >= log->spec->log_size && log->index_size >= MIN_INDEX_LIMIT;
    bool full = log->size >= (log->mid_line ? log->spec->log_size : soft_limit(log));
    return tampered || index_full || full;
}

static size_t bytes_for_segment(const struct log *log, const char *bytes, size_t length) {
    if (log->size + length <= soft_limit(log)) {
        return length;
    }
    size_t room = log->spec->log_size - log->size;
    size_t fits = length < room ? length : room;
    const char *newline = memrchr(bytes, '\n', fits);
    size_t whole_lines = newline == NULL ? 0 : (size_t)(newline - bytes) + 1;
    return whole_lines > 0 && log->size + whole_lines >= soft_limit(log) ? whole_lines : fits;
}

static bool add_entry(struct log *log, enum span_kind kind, uint64_t value) {
    struct entry entry = {htobe64(value), htobe32(log->size), htobe32(log->spec->run << 8 | kind)};
    if (pwrite(log->index, &entry, sizeof entry, log->index_size) != sizeof entry) {
        return false;
    }
    log->index_size += sizeof entry;
    log->span = kind;
    return true;
}

static bool mark_loss(struct log *log) {
    if (log->lost_unmarked > 0 && !add_entry(log, SPAN_LOST, log->lost_unmarked)) {
        return false;
    }
    log->lost_unmarked = 0;
    return true;
}

/* The entry is written before its data, so a reader never finds data that has no entry. */
static bool begin_span(struct log *log, enum span_kind stream) {
    uint64_t now = wall_microseconds();
    if (log->span == stream && log->span_ms == now / 1000) {
        return true;
    }
    log->span_ms = now / 1000;
    return add_entry(log, stream, now);
}

/* Stops a full disk from filling the index with a pair of entries for each failed write. */
static bool has_room(const struct log *log, size_t length) {
    return fallocate(log->data, FALLOC_FL_KEEP_SIZE, log->size, (off_t)length) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

void log_write(struct log *log, enum span_kind stream, const char *bytes, size_t length) {
    while (length > 0 && (!needs_rotation(log) || rotate(log))) {
        size_t chunk = bytes_for_segment(log, bytes, length);
        if ((log->lost_unmarked > 0 && !has_room(log, chunk)) || !mark_loss(log) ||
            !begin_span(log, stream)) {
            break;
        }
        size_t written = write_fully(log->data, bytes, chunk);
        log->mid_line = written > 0 ? bytes[written - 1] != '\n' : log->mid_line;
        log->size += (uint32_t)written;
        bytes += written;
        length -= written;
        if (written < chunk) {
            break;
        }
    }
    log->lost += length;
    log->lost_unmarked += length;
}

void log_close(struct log *log) {
    bool wrote = log->span != SPAN_NONE || log->lost_unmarked > 0;
    if (wrote && log->index >= 0 && mark_loss(log)) {
        add_entry(log, SPAN_END, wall_microseconds());
    }
    close_segment(log);
}
