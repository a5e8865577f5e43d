/* The keeper's configuration. Keeper.java sends it, and is always from the same build. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define MAX_REQUEST_ARGS 32

struct keeper_request {
    const char *keeper_lock;
    const char *socket;
    const char *agent_lock;
    const char *start_stop_lock; /* held while starting or stopping an agent */
    const char *log;
    char *first_command[MAX_REQUEST_ARGS + 1];
    char *restart_command[MAX_REQUEST_ARGS + 1];
    char *environment[MAX_REQUEST_ARGS + 1];
    pid_t adopt; /* a running agent to watch; 0 to replace any agent */
    bool retry;  /* whether to keep trying if the first start fails */
    int start_timeout_ms;
    int stop_grace_ms;
    int ping_ms;
};

/* Dies if it is incomplete. */
void keeper_request_read(int fd, struct keeper_request *request);
