/*
 * Runs a program for a command that must not be its ancestor. The program gets this process's cgroups,
 * namespaces and limits, and the caller's connection as its standard streams. Callers of later builds use
 * this too: see docs/internals/formats.md.
 */
#ifndef REEVE_LAUNCHER_H
#define REEVE_LAUNCHER_H

#include <sys/types.h>

/* Replaces any socket at the path. Returns -1 on failure. */
int launcher_listen(const char *path);

/* A connection from a process of this user, whose PID goes to `peer`; -1 if there is none. */
int launcher_accept(int listener, pid_t *peer);

/* Starts the program that the connection names, and closes the connection. It never waits. */
void launcher_serve(int connection);

/* Reads NUL-terminated words up to an empty one, and no further. NULL ends the list. Dies if they break off.
 */
char **read_words(int fd);

#endif
