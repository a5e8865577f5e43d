/* The thin client: hands a command line to the warm agent, or else to a new JVM. See
 * docs/internals/formats.md. */
#ifndef REEVE_CLIENT_H
#define REEVE_CLIENT_H

#include <stdbool.h>

#define RUN_IN_JVM (-1)

/* Set for a command that its init runs again, with another agent, if it exits with AGENT_LOST. */
#define REPEATABLE "REEVE_REPEATABLE"
#define AGENT_LOST 75

/* For PID 1: runs the command as a child, reaps orphans, and at last stops all services. Returns the exit
 * code. */
int act_as_init(char *client, char **arguments);

/* Whether the agent's socket is there. One that was asked to stop has taken it away. */
bool agent_left_socket(void);

/* A connection to this user's agent; -1 if none listens. */
int agent_connect(void);

/* Runs a command in the agent. Returns its exit code, or RUN_IN_JVM if the agent did not take it in time. */
int session_run(int agent, const char *build, char **arguments, int patience_ms);

/* From here on, the signals that would end this process go to the agent, for the attached command. */
void signals_forward_to(int connection);

/* Delays those, so that none is sent in the middle of another frame. */
void signals_hold(bool held);

/* Passes each key on as it is typed, until terminal_restore() or the end of this process by a signal. */
void terminal_make_raw(void);

void terminal_restore(void);

/* As "COLUMNS ROWS", of the first standard stream that is a terminal; zeros without one. */
const char *terminal_size(void);

#endif
