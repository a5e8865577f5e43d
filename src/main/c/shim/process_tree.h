/*
 * Tracks the processes of a run. The shim is their subreaper, so each becomes its child when its parent
 * exits. Only direct children are signalled, because their PIDs cannot be reused until the shim reaps them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A subreaper is not notified when it inherits an orphan, so a stop rescans at this interval. */
#define CHILD_SCAN_MS 50

/* Sent to a namespace's init, which exits if it has no children and otherwise echoes the byte. Any other byte
 * is a stop signal. */
#define LEADER_GONE 0
/* Added to that signal if the leader's process group has already received it. */
#define GROUP_SIGNALLED 0x80

void tree_become_subreaper(void);

/* Registers a PID namespace's `init`, which inherits its orphans and signals them when asked over `link`. */
void tree_set_init(pid_t init, int link);

/* Kills the leader's process group when it exits. For use in another run's PID namespace, whose orphans the
 * shim cannot reach. */
void tree_kill_group_on_exit(void);

/* Registers `action` to run after the leader is reaped, to stop a helper process. */
void tree_on_leader_exit(void (*action)(void));

/* Sends `signal` to each child that has not yet received it. */
void tree_signal(int signal);

/* Sends `signal` to the process group of `leader`, a child that has not been reaped. */
void tree_signal_group(pid_t leader, int signal);

/* Makes tree_signal() skip the processes of `group`, which have already received the signal. */
void tree_skip_group(pid_t group);

/* Kills every child. Also kills all of `cgroup`, if it is not NULL and the kernel has cgroup.kill. */
void tree_kill(const char *cgroup);

/* Reaps exited children. If `leader` is one, zeroes it and sets `status`. Returns false if none is left. */
bool tree_reap(pid_t *leader, int *status);

/* Like tree_reap(), for an init, which has no leader. Also drains `signals`, a signalfd. */
bool tree_reap_orphans(int signals);

/* Returns the start time of `pid` in clock ticks since boot, or 0 if it has exited. */
uint64_t start_ticks(pid_t pid);
