/*
 * The processes of a run. The shim is their subreaper, so each becomes its child once the process above
 * it is gone. Only children are signalled: their PIDs cannot be reused before the shim reaps them.
 */
#ifndef REEVE_MEMBERS_H
#define REEVE_MEMBERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A process can be orphaned without any notice to its new parent, so a stop looks again this often. */
#define MEMBER_SCAN_MS 50

/* Said to a namespace's init, which exits or else says it back. Any other byte is a signal to stop with. */
#define LEADER_GONE 0
/* Added to that signal when the leader's process group has had it already. */
#define GROUP_ASKED 0x80

void members_adopt_orphans(void);

/* Orphans in a PID namespace go to its `init`, which does for them what it is told over `link`. */
void members_share_with(pid_t init, int link);

/* In another run's PID namespace orphans are out of reach, so the leader's process group ends with it. */
void members_end_with_leader(void);

/* Has `action` called when the leader has been reaped, to end a child that only served it. */
void members_on_leader_exit(void (*action)(void));

/* Sends `signal` to each child that has not had it yet. */
void members_ask(int signal);

/* Sends `signal` to the process group of `leader`, a child that has not been reaped. */
void members_ask_group(pid_t leader, int signal);

/* Has members_ask pass over the processes of `group`, which have had the signal. */
void members_skip_group(pid_t group);

/* Kills every child, and all of `cgroup` (which may be NULL) where the kernel can. */
void members_kill(const char *cgroup);

/* Reaps the dead. If `leader` is among them, zeroes it and sets `status`. False when no member is left. */
bool members_reap(pid_t *leader, int *status);

/* The same for an init, which has no leader. It also empties `signals`, a signalfd. */
bool members_reap_orphans(int signals);

/* When `pid` started, in clock ticks since boot; 0 if it is gone. */
uint64_t start_ticks(pid_t pid);

#endif
