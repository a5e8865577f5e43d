/*
 * The record of an instance's latest run: one line in the first sector of a file that the agent prepared,
 * so it is replaced atomically and needs no new disk space. The shim locks the file while it may write.
 */
#ifndef REEVE_RECORD_H
#define REEVE_RECORD_H

#include "child.h"

#define RECORD_BYTES 512

struct record {
    int fd;
    const char *token;
    const char *phase;
    pid_t pid;
    uint64_t start_ticks;
    int64_t began_ms;
    int64_t ended_ms;
    int code;
    int signal;
    bool stop_requested;
    bool grace_expired;
    bool out_of_memory;
    uint64_t lost;
    struct refusal refusal;
    struct refusal cause;
};

/* Locks the record in `folder`. Dies unless it still announces the run with this token. */
void record_claim(struct record *record, int folder, const char *token);

/* To an agent, the shim is gone from then on, so it must write no more. */
void record_release(const struct record *record);

void record_format(const struct record *record, char line[RECORD_BYTES]);

bool record_write(const struct record *record, const char line[RECORD_BYTES]);

#endif
