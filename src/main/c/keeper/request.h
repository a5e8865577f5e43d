/* What a keeper is to keep. It comes from Keeper.java, which is always of the same build. */
#ifndef REEVE_KEEP_REQUEST_H
#define REEVE_KEEP_REQUEST_H

#include <stdbool.h>
#include <sys/types.h>

#define MAX_REQUEST_WORDS 32

struct keep_request {
    const char *own_lock;
    const char *socket;
    const char *agent_lock;
    const char *turn_lock; /* held by whoever starts or stops an agent */
    const char *log;
    char *first_command[MAX_REQUEST_WORDS + 1];
    char *later_command[MAX_REQUEST_WORDS + 1];
    char *environment[MAX_REQUEST_WORDS + 1];
    pid_t adopt; /* an agent that runs already; 0 to replace any */
    bool retry;  /* whether to go on if the first start fails */
    int start_timeout_ms;
    int stop_grace_ms;
    int ping_ms;
};

/* Dies if it is incomplete. */
void keep_request_read(int fd, struct keep_request *request);

#endif
