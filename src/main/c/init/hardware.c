#include "hardware.h"
#include "../channel/handshake.h"
#include "../common/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

#define DEVICE_TIMEOUT_MS 10000
#define RETRY_MS 1
#define CONNECT_SECONDS 30

static void mount_kernel_fs(const char *type, const char *target) {
    mkdir(target, 0755);
    if (mount(type, target, type, MS_NOSUID, NULL) != 0) {
        die("the kernel has no %s", type);
    }
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Loads them in name order. A failure is not fatal: if the module was needed, opening its device fails. */
static void load_modules(void) {
    struct dirent **entries;
    int count = scandir("/modules", &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        const char *path = text("/modules/%s", entries[i]->d_name);
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (syscall(SYS_finit_module, file, "", 0) != 0 && errno != EEXIST) {
            dprintf(STDERR_FILENO, "cannot load %s: %s\n", path, strerror(errno));
        }
        close(file);
        unlink(path);
    }
}

static int connect_vsock(void) {
    const struct sockaddr_vm host = {
        .svm_family = AF_VSOCK, .svm_cid = VMADDR_CID_HOST, .svm_port = CHANNEL_PORT};
    const struct timeval timeout = {.tv_sec = CONNECT_SECONDS};
    int channel = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(channel, AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT, &timeout, sizeof timeout);
    if (channel < 0 || connect(channel, (const struct sockaddr *)&host, sizeof host) != 0) {
        die("cannot reach the host; the kernel needs virtio_mmio and vmw_vsock_virtio_transport");
    }
    return channel;
}

static int connect_serial_port(void) {
    struct dirent **ports;
    int64_t deadline = monotonic_ms() + DEVICE_TIMEOUT_MS;
    int count;
    while ((count = scandir("/sys/class/virtio-ports", &ports, is_visible, NULL)) == 0 &&
           monotonic_ms() < deadline) {
        poll(NULL, 0, RETRY_MS);
    }
    int channel = count > 0 ? hardware_open(text("/dev/%s", ports[0]->d_name), O_RDWR) : -1;
    if (channel < 0) {
        die("cannot reach the host; the kernel needs virtio_mmio and virtio_console");
    }
    return channel;
}

int hardware_open(const char *path, int flags) {
    int64_t deadline = monotonic_ms() + DEVICE_TIMEOUT_MS;
    int fd;
    while ((fd = open(path, flags | O_CLOEXEC)) < 0 && (errno == ENOENT || errno == ENXIO) &&
           monotonic_ms() < deadline) {
        poll(NULL, 0, RETRY_MS);
    }
    return fd;
}

int hardware_init(bool by_vsock) {
    mount_kernel_fs("devtmpfs", "/dev");
    mount_kernel_fs("proc", "/proc");
    mount_kernel_fs("sysfs", "/sys");
    write_file("/proc/self/oom_score_adj", "-1000");
    load_modules();
    return by_vsock ? connect_vsock() : connect_serial_port();
}
