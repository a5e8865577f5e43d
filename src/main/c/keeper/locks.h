/* POSIX locks on whole files, by which Reeve's daemons are known. */
#ifndef REEVE_LOCKS_H
#define REEVE_LOCKS_H

#include <stdbool.h>
#include <sys/types.h>

#define NO_HOLDER (-1)

/* Makes the file if need be. Returns -1 on failure. */
int lock_open(const char *path);

bool lock_try(int lock);

/* NO_HOLDER, or 0 for a process in a PID namespace that is out of sight. */
pid_t lock_holder(int lock);

/* Whether the path still leads to the open file. */
bool lock_is_at(int lock, const char *path);

/* Does nothing unless that process holds the lock. */
void lock_signal_holder(int lock, pid_t holder, int signal);

/* Sends SIGTERM, and SIGKILL after the grace period, until the lock is free. Dies if it stays held. */
void lock_end_holder(int lock, const char *name, int grace_ms);

#endif
