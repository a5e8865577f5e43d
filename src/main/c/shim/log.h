/* Writes a run's output to rotated files with an index. What cannot be written is counted and dropped. */
#ifndef REEVE_LOG_H
#define REEVE_LOG_H

#include "spec.h"

enum span_kind {
    SPAN_NONE,
    SPAN_STDOUT,
    SPAN_STDERR,
    SPAN_LOST,
    SPAN_END,
};

struct log {
    const struct spec *spec;
    int data;  /* -1 while no segment is open */
    int index; /* likewise */
    uint64_t number;
    uint64_t base; /* how many bytes all earlier segments held */
    uint32_t size;
    uint32_t index_size;
    bool mid_line;
    enum span_kind span;
    uint64_t span_ms;
    uint64_t lost;          /* by this instance, in all its runs */
    uint64_t lost_unmarked; /* the part of that which the index does not tell of yet */
};

void log_open(struct log *log, const struct spec *spec);
void log_write(struct log *log, enum span_kind stream, const char *bytes, size_t length);

/* Marks the end of the run, so that readers finish a last line that has no newline. */
void log_close(struct log *log);

#endif
