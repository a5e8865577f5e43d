/* The thin client: hands a command line to the warm agent, or else to a new JVM. See docs/formats.md. */
#ifndef REEVE_CLIENT_H
#define REEVE_CLIENT_H

#define RUN_IN_JVM (-1)

/* A connection to this user's agent; -1 if none listens. */
int agent_connect(void);

/* Runs a command in the agent. Returns its exit code, or RUN_IN_JVM if the agent did not take it in time. */
int session_run(int agent, const char *build, char **arguments, int patience_ms);

/* Passes each key on as it is typed, until terminal_restore() or the end of this process by a signal. */
void terminal_make_raw(void);

void terminal_restore(void);

/* As "COLUMNS ROWS", of the first standard stream that is a terminal; zeros without one. */
const char *terminal_size(void);

#endif
