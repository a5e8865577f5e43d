/* Writes a run's output to rotated, indexed files. Output that cannot be written is counted and dropped. */
#pragma once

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
    uint64_t base; /* total bytes in all earlier segments */
    uint32_t size;
    uint32_t index_size;
    bool mid_line;
    enum span_kind span;
    uint64_t span_ms;
    uint64_t lost;          /* bytes lost by this instance, in all its runs */
    uint64_t lost_unmarked; /* lost bytes not yet recorded in the index */
};

void log_open(struct log *log, const struct spec *spec);
void log_write(struct log *log, enum span_kind stream, const char *bytes, size_t length);

/* Marks the end of the run, so that readers emit a last line that has no newline. */
void log_close(struct log *log);
