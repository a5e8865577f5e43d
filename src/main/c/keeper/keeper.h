/*
 * The keeper starts the agent, and restarts it whenever it crashes or stops responding. It exits when the
 * agent is stopped, when another agent or keeper takes over, or when the agent's state directory is deleted.
 *
 * It prints "keeper PID", reads its request, and replies with one line: "said " followed by the agent's first
 * line, "exited", "timeout", "adopted" or an error.
 */
#pragma once

#include "request.h"

#include <stdint.h>

#define LOCK_POLL_MS 20

struct keeper {
    struct keeper_request request;
    int caller; /* the process that the caller started exits when this pipe closes */
    int signals;
    int listener;
    int directory_events;
    int keeper_lock;
    int agent_lock;
    pid_t agent; /* 0 while none is running */
    bool is_child;
    bool is_ready;
    int agent_socket; /* the agent's connection, or -1 */
    bool was_connected;
    int missed_pings;
};

/* Runs the keeper, which reads its request from stdin. Returns an exit code. */
int keeper_run(void);

/* log.c */

/* The result is valid until the next call. */
char *parent_directory(const char *path);

int open_log(const struct keeper *keeper);

void log_warning(const struct keeper *keeper, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* events.c */

_Noreturn void quit(const struct keeper *keeper);

void quit_if_home_is_gone(const struct keeper *keeper);

void forget_agent(struct keeper *keeper);

/* Handles one round of events, waiting until the deadline at most. Returns true if `other` is readable. */
bool await_events(struct keeper *keeper, int other, int64_t deadline);

void pause_for(struct keeper *keeper, int milliseconds);

/* start.c */

/* Returns the reply for the caller. If the agent did not become ready, it has been reaped. */
const char *start_agent(struct keeper *keeper, char *const *command);

void restart_agent(struct keeper *keeper);

/* watch.c */

/* Returns when the agent has crashed. */
void watch_agent(struct keeper *keeper);
