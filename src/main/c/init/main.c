/* PID 1 of a microVM. It applies the host's setup script, runs the host's commands, and shuts down. */
#include "../channel/handshake.h"
#include "../channel/streams.h"
#include "../common/io.h"
#include "../common/process.h"
#include "../shim/modes.h"
#include "../shim/process_tree.h"
#include "disks.h"
#include "hardware.h"
#include "setup.h"
#include "tools.h"

#include <dirent.h>
#include <endian.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define KILL_TIMEOUT_MS 3000

/* True if the process is PID 1 of a namespace directly below the guest's root namespace. */
static bool is_service_leader(pid_t pid) {
    char line[256];
    int inner = 0, nested = 0;
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    if (status == NULL) {
        return false;
    }
    while (fgets(line, sizeof line, status) != NULL &&
           sscanf(line, "NSpid: %*d %d %d", &inner, &nested) < 1) {
    }
    fclose(status);
    return inner == 1 && nested == 0;
}

/* The process is in the service's cgroup, unless it is an init that has moved itself to another. */
static pid_t find_leader(const char *cgroup) {
    FILE *procs = fopen(text("%s/cgroup.procs", cgroup), "re");
    for (pid_t pid; procs != NULL && fscanf(procs, "%d", &pid) == 1;) {
        if (is_service_leader(pid)) {
            return pid;
        }
    }
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes != NULL && (entry = readdir(processes)) != NULL;) {
        if (is_service_leader(atoi(entry->d_name))) {
            return atoi(entry->d_name);
        }
    }
    return 0;
}

static void find_service(struct spec *spec) {
    pid_t leader = find_leader(spec->cgroups[0]);
    if (leader != 0) {
        spec->join = leader;
        spec->join_start = start_ticks(leader);
    }
}

static int serve_stream(void) {
    char request[TUNNEL_REQUEST_BYTES + 1] = "", host[TUNNEL_REQUEST_BYTES];
    uint16_t port;
    if (recv(STDIN_FILENO, request, 1, MSG_PEEK) != 1) {
        return 0;
    }
    if (request[0] == STREAM_TUNNEL) {
        bool valid = read_fully(STDIN_FILENO, request, TUNNEL_REQUEST_BYTES) &&
                     sscanf(request + 1, "%hu %63s", &port, host) == 2;
        return valid ? tunnel_guest_end(host, port) : 1;
    }
    struct spec spec;
    spec_read(STDIN_FILENO, &spec);
    if (spec.join != 0) {
        find_service(&spec);
    }
    return session(&spec);
}

static int open_stream(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return -1;
    }
    if (fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        close_from(3);
        _exit(serve_stream());
    }
    close(ends[1]);
    return ends[0];
}

static bool handshake(int channel) {
    struct hello hello = {.version = GUEST_VERSION};
    struct config config;
    memcpy(hello.magic, GUEST_MAGIC, sizeof hello.magic);
    if (write_fully(channel, &hello, sizeof hello) != sizeof hello ||
        !read_fully(channel, &config, sizeof config) || be64toh(config.length) > MAX_SETUP_BYTES) {
        die("the host sent no setup script");
    }
    uint64_t now = be64toh(config.wall_nanoseconds);
    clock_settime(CLOCK_REALTIME, &(struct timespec){(time_t)(now / 1000000000), (long)(now % 1000000000)});
    size_t length = be64toh(config.length);
    char *bytes = allocate(length + 1, 1);
    if (!read_fully(channel, bytes, length)) {
        die("the host's setup script is truncated");
    }
    const char *failure = run_setup(script_parse(bytes, length));
    struct status status = {.failed = failure != NULL};
    snprintf(status.reason, sizeof status.reason, "%s", failure != NULL ? failure : "");
    explicit_bzero(bytes, length); /* secrets */
    free(bytes);
    write_fully(channel, &status, sizeof status);
    return failure == NULL;
}

/* Reboots, because that is what makes every supported VMM exit. */
static void shut_down(void) {
    disks_unmount_all();
    reboot(RB_AUTOBOOT);
}

int main(int count, char **arguments) {
    if (getpid() != 1) {
        return run_tool(count, arguments);
    }
    before_die = shut_down;
    int signals = capture_signals();
    int channel = hardware_init(count > 1 && strcmp(arguments[count - 1], "vsock") == 0);
    bool ready = handshake(channel);
    before_die = NULL;
    streams_init(channel, ready ? open_stream : NULL);
    for (struct pollfd exits = {signals, POLLIN, 0}; streams_poll(&exits, 1) == CHANNEL_OPEN;) {
        if (exits.revents != 0) {
            tree_reap_orphans(signals);
        }
    }
    for (int64_t deadline = monotonic_ms() + KILL_TIMEOUT_MS;
         tree_reap_orphans(signals) && monotonic_ms() < deadline;) {
        kill(-1, SIGKILL);
        poll(&(struct pollfd){signals, POLLIN, 0}, 1, CHILD_SCAN_MS);
    }
    shut_down();
    return 1;
}
