#include "../common/io.h"
#include "tools.h"

#include <stdio.h>

/* Copies a file to stdout, up to the first `end` byte. A missing file is treated as empty. */
static void print_until(const char *path, int end) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return;
    }
    for (int byte; (byte = getc(file)) != EOF && byte != end;) {
        putchar(byte);
    }
    fclose(file);
}

int print_sockets(const char *cgroup) {
    static const char *const tables[] = {"tcp", "tcp6", "udp", "udp6", "unix"};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        printf("#%s\n", tables[i]);
        print_until(text("/proc/net/%s", tables[i]), EOF);
    }
    puts("#programs");
    FILE *procs = fopen(text("%s/cgroup.procs", cgroup), "re");
    for (int pid; procs != NULL && fscanf(procs, "%d", &pid) == 1;) {
        print_until(text("/proc/%d/cmdline", pid), '\0');
        putchar('\n');
    }
    return fflush(stdout) != 0;
}
