/* What the host runs in a guest whose image may have no programs: this one again, as /proc/self/exe. */
#ifndef REEVE_TOOLS_H
#define REEVE_TOOLS_H

/* Returns the exit code. */
int run_tool(int count, char **arguments);

/* Writes a folder to stdout as a POSIX tar archive, with owners, hard links and extended attributes, or dies.
 */
void pack(const char *folder);

/* Writes the kernel's tables of sockets to stdout, and the program of each process in a cgroup. Returns the
 * exit code. */
int print_sockets(const char *cgroup);

#endif
