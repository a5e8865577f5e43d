#include "setup.h"
#include "../common/io.h"
#include "disks.h"
#include "mknod_filter.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/route.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool network_ioctl(unsigned long request, void *argument) {
    static int handle = -1;
    handle = handle < 0 ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : handle;
    return ioctl(handle, request, argument) == 0;
}

static struct sockaddr address_of(const char *numbers) {
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(numbers)};
    struct sockaddr address;
    memcpy(&address, &ipv4, sizeof address);
    return address;
}

static bool interface_ioctl(const struct step *step, unsigned long request, struct ifreq setting) {
    snprintf(setting.ifr_name, sizeof setting.ifr_name, "%s", step->args[1]);
    return network_ioctl(request, &setting);
}

static bool bring_up(const struct step *step) {
    return interface_ioctl(step, SIOCSIFFLAGS, (struct ifreq){.ifr_flags = IFF_UP | IFF_MULTICAST});
}

static bool configure_interface(const struct step *step) {
    return interface_ioctl(step, SIOCSIFADDR, (struct ifreq){.ifr_addr = address_of(step->args[2])}) &&
           interface_ioctl(step, SIOCSIFNETMASK, (struct ifreq){.ifr_netmask = address_of(step->args[3])}) &&
           interface_ioctl(step, SIOCSIFMTU, (struct ifreq){.ifr_mtu = (int)step_number(step, 4)}) &&
           bring_up(step);
}

static bool add_route(const struct step *step) {
    struct rtentry route = {.rt_dst = address_of("0.0.0.0"),
                            .rt_genmask = address_of("0.0.0.0"),
                            .rt_gateway = address_of(step->args[1]),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    return network_ioctl(SIOCADDRT, &route);
}

/* Uses the local table, because it precedes every routing rule and holds the rest of the loopback network. */
static bool route_loopback_address(const struct step *step) {
    struct attribute {
        struct rtattr header;
        uint32_t value;
    };
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct attribute destination, link;
    } request = {{sizeof request, RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK, 0, 0},
                 {.rtm_family = AF_INET,
                  .rtm_dst_len = 32,
                  .rtm_table = RT_TABLE_LOCAL,
                  .rtm_protocol = RTPROT_BOOT,
                  .rtm_scope = RT_SCOPE_LINK,
                  .rtm_type = RTN_UNICAST},
                 {{sizeof(struct attribute), RTA_DST}, inet_addr(step->args[1])},
                 {{sizeof(struct attribute), RTA_OIF}, if_nametoindex(step->args[2])}};
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } response;
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (!write_file(text("/proc/sys/net/ipv4/conf/%s/route_localnet", step->args[2]), "1") ||
        send(kernel, &request, sizeof request, 0) < 0 || recv(kernel, &response, sizeof response, 0) < 0) {
        return false;
    }
    close(kernel);
    errno = -response.result.error;
    return errno == 0;
}

/* A newly booted guest has little entropy, and programs would block waiting for more. */
static bool seed_entropy(const struct step *step) {
    struct rand_pool_info *pool = allocate(sizeof *pool + step->lengths[2], 1);
    pool->buf_size = (int)step->lengths[2];
    pool->entropy_count = pool->buf_size * 8;
    memcpy(pool->buf, step->args[2], step->lengths[2]);
    int device = open(step->args[1], O_WRONLY | O_CLOEXEC);
    return ioctl(device, RNDADDENTROPY, pool) == 0 && close(device) == 0;
}

static bool enter_root(const struct step *step) {
    return disks_enter_root(step->args[1], step->args[2]);
}

static bool mount_disk(const struct step *step) {
    return disks_mount(step->args[2], step->args[3], step->args[1], strcmp(step->args[4], "rw") == 0);
}

static bool mount_virtual(const struct step *step) {
    return disks_mount_virtual(step->args[2], step->args[1], step->args[3]);
}

static bool mount_file(const struct step *step) {
    return disks_mount_file(step->args[1], step->args[6], step->lengths[6], (uid_t)step_number(step, 2),
                            (gid_t)step_number(step, 3), (mode_t)step_number(step, 4),
                            strcmp(step->args[5], "rw") == 0);
}

static bool keep_writable(const struct step *step) {
    return disks_keep_writable(step->args[1]);
}

static bool make_read_only(const struct step *step) {
    return disks_make_read_only(step->args[1]);
}

static bool make_directory(const struct step *step) {
    return make_directories(step->args[1]);
}

/* Keeps anything that the image or an earlier run has at that path. */
static bool make_symlink(const struct step *step) {
    return symlink(step->args[2], step->args[1]) == 0 || errno == EEXIST;
}

/* A failure is not fatal here: a program that needs the module reports its own error. */
static bool load_module(const struct step *step) {
    if (syscall(SYS_init_module, step->args[2], step->lengths[2], "") != 0 && errno != EEXIST) {
        dprintf(STDERR_FILENO, "cannot load %s: %s\n", step->args[1], strerror(errno));
    }
    return true;
}

static bool limit_mknod(const struct step *step) {
    return mknod_allow_only((unsigned)step_number(step, 2), (unsigned)step_number(step, 3));
}

static bool write_setting(const struct step *step) {
    return write_file(step->args[1], step->args[2]);
}

/* For a setting that some kernels lack. */
static bool write_if_present(const struct step *step) {
    return write_setting(step) || errno == ENOENT;
}

/* An error message is "cannot", the step's description and its first argument. */
static const struct {
    const char *verb;
    size_t arguments;
    bool (*run_step)(const struct step *step);
    const char *description;
} VERBS[] = {
    {"root", 2, enter_root, "mount the root from"},
    {"disk", 4, mount_disk, "mount the disk for"},
    {"mount", 3, mount_virtual, "mount"},
    {"file", 6, mount_file, "mount the file"},
    {"keep", 1, keep_writable, "bind-mount"},
    {"seal", 1, make_read_only, "write-protect"},
    {"folder", 1, make_directory, "create the directory"},
    {"link", 2, make_symlink, "create the link"},
    {"write", 2, write_setting, "set"},
    {"write_if_present", 2, write_if_present, "set"},
    {"raise", 1, bring_up, "bring up"},
    {"address", 4, configure_interface, "assign an address to"},
    {"route", 1, add_route, "route through"},
    {"module", 2, load_module, "load"},
    {"only_node", 3, limit_mknod, "limit mknod to"},
    {"route_loopback", 2, route_loopback_address, "add a route to"},
    {"seed", 2, seed_entropy, "seed"},
};

static const char *run_step(const struct step *step) {
    for (size_t i = 0; i < sizeof VERBS / sizeof *VERBS; i++) {
        if (step_is(step, VERBS[i].verb, VERBS[i].arguments)) {
            return VERBS[i].run_step(step)
                       ? NULL
                       : text("cannot %s %s: %s", VERBS[i].description, step->args[1], strerror(errno));
        }
    }
    return text("does not know the step '%s'", step->count > 0 ? step->args[0] : "");
}

const char *run_setup(struct script script) {
    const char *failure = NULL;
    umask(022);
    for (size_t i = 0; i < script.count && failure == NULL; i++) {
        failure = run_step(&script.steps[i]);
    }
    return failure;
}
