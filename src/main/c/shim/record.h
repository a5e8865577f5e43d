/*
 * The record of an instance's latest run. It is one line in the first sector of a file that the agent
 * created, so an update is atomic and needs no new disk space. The shim locks the file for as long as it may
 * write.
 */
#pragma once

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
    struct failure failure;
    struct failure cause;
};

/* Locks the record in `directory`. Dies unless it still announces the run with this token. */
void record_claim(struct record *record, int directory, const char *token);

/* Unlocks the record. The agent then treats the shim as gone, so it must not write again. */
void record_release(const struct record *record);

void record_format(const struct record *record, char line[RECORD_BYTES]);

bool record_write(const struct record *record, const char line[RECORD_BYTES]);
