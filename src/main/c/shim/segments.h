/* Names, finds and deletes the segments in one instance's log directory. See docs/internals/formats.md. */
#pragma once

#include <stdint.h>

#define CURRENT_LOG "current.log"

/* Opens the directory, creating it and its parents if needed. Returns -1 on failure. */
int segments_open_directory(const char *path);

/* Returns the number of the newest segment, or 0 if there is none. */
uint64_t segments_newest(int directory);

int segments_open_index(int directory, uint64_t number, int flags);

/* Renames the current log to its segment's name. Returns 0, or -1 on failure. */
int segments_seal(int directory, uint64_t number);

void segments_delete(int directory, uint64_t number);

/* Deletes the oldest segments until at most `keep` are left. */
void segments_prune(int directory, uint32_t keep);
