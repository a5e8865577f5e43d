/*
 * Starts a program on behalf of a caller that must not be its ancestor. The program inherits this process's
 * cgroups, namespaces and limits, and gets the caller's connection as its standard streams. Later builds also
 * use this protocol: see docs/internals/formats.md.
 */
#pragma once

#include <sys/types.h>

/* Replaces any socket at the path. Returns -1 on failure. */
int launcher_listen(const char *path);

/* Accepts a connection from the same user and stores its PID in `peer`. Returns -1 otherwise. */
int launcher_accept(int listener, pid_t *peer);

/* Starts the program that the connection requests, and closes the connection. Never blocks. */
void launcher_serve(int connection);

/* Accepts one connection and serves it. */
void launcher_serve_next(int listener);

/* Reads NUL-terminated strings up to an empty one, and no further, into a NULL-terminated list, or dies. */
char **read_strings(int fd);
