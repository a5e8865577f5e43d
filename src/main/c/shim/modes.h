/* The shim's three jobs. Each returns the process's exit code. */
#ifndef REEVE_MODES_H
#define REEVE_MODES_H

/* Runs a service, detached. Returns once its control socket listens. */
int supervise(void);

/* Runs a short command in the foreground. All its processes die when it exits or stdin closes. */
int probe(void);

/* Starts a daemon, and relays the line that it writes to descriptor 3 when it is ready. */
int daemonize(const char *log, int timeout_ms, char **command);

#endif
