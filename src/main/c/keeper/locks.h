/* Whole-file POSIX locks. Each of Reeve's daemons is identified by the lock that it holds. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define NO_HOLDER (-1)

/* Creates the file if it is missing. Returns -1 on failure. */
int lock_open(const char *path);

bool lock_try(int lock);

/* Returns the holder's PID, NO_HOLDER, or 0 if the holder is not visible in this PID namespace. */
pid_t lock_holder(int lock);

/* True if the path still refers to the open file. */
bool lock_is_at(int lock, const char *path);

/* Does nothing unless that process holds the lock. */
void lock_signal_holder(int lock, pid_t holder, int signal);

/* Sends SIGTERM, and SIGKILL after the grace period, until the lock is free. Dies if it stays held. */
void lock_stop_holder(int lock, const char *name, int grace_ms);
