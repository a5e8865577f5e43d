/* Tools that the host runs in a guest as /proc/self/exe, because the image may contain no programs. */
#pragma once

/* Returns the exit code. */
int run_tool(int count, char **arguments);

/* Writes a directory to stdout as a POSIX tar, with owners, hard links and extended attributes, or dies. */
void write_tar(const char *directory);

/* Prints the kernel's socket tables, and the program of each process in a cgroup. Returns the exit code. */
int print_sockets(const char *cgroup);
