/* Sends a command line to the running agent, or else starts a JVM for it. See docs/internals/formats.md. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#define RUN_IN_JVM (-1)

/* Set by the client that is PID 1. It reruns a command that exits with AGENT_LOST against a new agent. */
#define REPEATABLE "REEVE_REPEATABLE"
#define AGENT_LOST 75

/* For PID 1: runs the command as a child, reaps orphans, then stops all services. Returns the exit code. */
int run_as_init(char *client, char **arguments);

/* An agent removes its socket on a clean stop, so a leftover socket means a crash. */
bool agent_socket_exists(void);

/* Connects to this user's agent. Returns -1 if none is listening. */
int agent_connect(void);

/* Runs a command in the agent. Returns its exit code, or RUN_IN_JVM if it was not accepted in time. */
int session_run(int agent, const char *build, char **arguments, int timeout_ms);

/* If the arguments have --json, makes fail() and SIGINT print an error object on stdout. */
void failures_prepare(char **arguments);

/* Prints the message and exits 1. The code is one of ErrorCode's. */
_Noreturn void fail(const char *code, const char *message);

/* Whether the last byte written to stdout was not a newline. */
extern volatile sig_atomic_t output_mid_line;

/* Forwards the signals that would terminate this process to the attached command, through the agent. */
void signals_forward_to(int connection);

/* Blocks or unblocks the forwarded signals, so that a signal's frame is never sent inside another frame. */
void signals_block(bool blocked);

/* Puts the terminal in raw mode until terminal_restore() is called or a signal terminates this process. */
void terminal_make_raw(void);

void terminal_restore(void);

/* Returns "COLUMNS ROWS" for a standard stream that is a terminal, or zeros if none is. */
const char *terminal_size(void);
