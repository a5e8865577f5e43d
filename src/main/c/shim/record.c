#include "record.h"

#include "../common/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "reeve-run=%d token=%.64s phase=%s "

void record_claim(struct record *record, int directory, const char *token) {
    *record =
        (struct record){.token = token, .phase = "claimed", .failure.step = "none", .cause.step = "none"};
    record->fd = openat(directory, "record", O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    const struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (record->fd < 0 || fcntl(record->fd, F_SETLK, &lock) != 0) {
        die("cannot lock the run record");
    }
    /* An agent that finds a run announced but unclaimed withdraws it while holding this same lock. */
    char expected[RECORD_BYTES];
    char found[RECORD_BYTES];
    int length = snprintf(expected, sizeof expected, PREFIX, PROTOCOL_VERSION, token, "announced");
    errno = 0;
    if (!read_fully(record->fd, found, sizeof found) || memcmp(found, expected, (size_t)length) != 0) {
        die("the run was withdrawn");
    }
    record_format(record, found);
    if (!record_write(record, found)) {
        die("cannot write the run record");
    }
}

void record_release(const struct record *record) {
    const struct flock lock = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
    fcntl(record->fd, F_SETLK, &lock);
}

void record_format(const struct record *record, char line[RECORD_BYTES]) {
    int length =
        snprintf(line, RECORD_BYTES,
                 PREFIX "shim=%d pid=%d start=%" PRIu64 " began=%" PRId64 " ended=%" PRId64
                        " code=%d signal=%d stop=%d killed=%d oom=%d lost=%" PRIu64
                        " step=%.15s errno=%d cause=%.15s detail=%d",
                 PROTOCOL_VERSION, record->token, record->phase, getpid(), record->pid, record->start_ticks,
                 record->began_ms, record->ended_ms, record->code, record->signal, record->stop_requested,
                 record->grace_expired, record->out_of_memory, record->lost, record->failure.step,
                 record->failure.error, record->cause.step, record->cause.error);
    memset(line + length, ' ', RECORD_BYTES - (size_t)length);
    line[RECORD_BYTES - 1] = '\n';
}

bool record_write(const struct record *record, const char line[RECORD_BYTES]) {
    return pwrite(record->fd, line, RECORD_BYTES, 0) == RECORD_BYTES;
}
