/* The folder of one instance's log: how its segments are named, found and retired. See
 * docs/internals/formats.md. */
#ifndef REEVE_SEGMENTS_H
#define REEVE_SEGMENTS_H

#include <stdint.h>

#define CURRENT_LOG "current.log"

/* Opens the folder, making it and its parents if need be; -1 on failure. */
int segments_open_folder(const char *path);

/* The number of the newest segment; 0 without one. */
uint64_t segments_newest(int folder);

/* Opens a segment's index with open()'s `flags`. */
int segments_open_index(int folder, uint64_t number, int flags);

/* Gives the current log its segment's name. Returns 0, or -1 if it keeps the old name. */
int segments_seal(int folder, uint64_t number);

void segments_delete(int folder, uint64_t number);

/* Deletes the oldest segments until at most `keep` are left. */
void segments_prune(int folder, uint32_t keep);

#endif
