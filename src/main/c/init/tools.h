/* Tools that the host runs in a guest as /proc/self/exe, because the image may contain no programs. */
#ifndef REEVE_TOOLS_H
#define REEVE_TOOLS_H

/* Returns the exit code. */
int run_tool(int count, char **arguments);

/* Writes a directory to stdout as a POSIX tar archive, with owners, hard links and extended attributes. Dies
 * on failure. */
void write_tar(const char *directory);

/* Prints the kernel's socket tables, and the program of each process in a cgroup. Returns the exit code. */
int print_sockets(const char *cgroup);

#endif
