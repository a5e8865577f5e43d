#include "setup.h"
#include "../common/io.h"
#include "devices.h"
#include "disks.h"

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

static bool control_network(unsigned long request, void *argument) {
    static int handle = -1;
    handle = handle < 0 ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : handle;
    return ioctl(handle, request, argument) == 0;
}

static struct sockaddr address_of(const char *numbers) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(numbers)};
    struct sockaddr address;
    memcpy(&address, &four, sizeof address);
    return address;
}

static bool control_link(const struct step *step, unsigned long request, struct ifreq setting) {
    snprintf(setting.ifr_name, sizeof setting.ifr_name, "%s", step->words[1]);
    return control_network(request, &setting);
}

static bool raise_link(const struct step *step) {
    return control_link(step, SIOCSIFFLAGS, (struct ifreq){.ifr_flags = IFF_UP | IFF_MULTICAST});
}

static bool address_link(const struct step *step) {
    return control_link(step, SIOCSIFADDR, (struct ifreq){.ifr_addr = address_of(step->words[2])}) &&
           control_link(step, SIOCSIFNETMASK, (struct ifreq){.ifr_netmask = address_of(step->words[3])}) &&
           control_link(step, SIOCSIFMTU, (struct ifreq){.ifr_mtu = (int)step_number(step, 4)}) &&
           raise_link(step);
}

static bool add_route(const struct step *step) {
    struct rtentry route = {.rt_dst = address_of("0.0.0.0"),
                            .rt_genmask = address_of("0.0.0.0"),
                            .rt_gateway = address_of(step->words[1]),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    return control_network(SIOCADDRT, &route);
}

/* In the local table, which comes before any routing rule and has the rest of the loopback network. */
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
                 {{sizeof(struct attribute), RTA_DST}, inet_addr(step->words[1])},
                 {{sizeof(struct attribute), RTA_OIF}, if_nametoindex(step->words[2])}};
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } answer;
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (!write_file(text("/proc/sys/net/ipv4/conf/%s/route_localnet", step->words[2]), "1") ||
        send(kernel, &request, sizeof request, 0) < 0 || recv(kernel, &answer, sizeof answer, 0) < 0) {
        return false;
    }
    close(kernel);
    errno = -answer.result.error;
    return errno == 0;
}

/* A new machine has had few events to draw randomness from, and programs would wait for more. */
static bool seed(const struct step *step) {
    struct rand_pool_info *pool = allocate(sizeof *pool + step->lengths[2], 1);
    pool->buf_size = (int)step->lengths[2];
    pool->entropy_count = pool->buf_size * 8;
    memcpy(pool->buf, step->words[2], step->lengths[2]);
    int device = open(step->words[1], O_WRONLY | O_CLOEXEC);
    return ioctl(device, RNDADDENTROPY, pool) == 0 && close(device) == 0;
}

static bool enter_root(const struct step *step) {
    return disks_enter_root(step->words[1], step->words[2]);
}

static bool mount_disk(const struct step *step) {
    return disks_mount(step->words[2], step->words[3], step->words[1], strcmp(step->words[4], "rw") == 0);
}

static bool mount_virtual(const struct step *step) {
    return disks_mount_virtual(step->words[2], step->words[1], step->words[3]);
}

static bool place_file(const struct step *step) {
    return disks_place_file(step->words[1], step->words[6], step->lengths[6], (uid_t)step_number(step, 2),
                            (gid_t)step_number(step, 3), (mode_t)step_number(step, 4),
                            strcmp(step->words[5], "rw") == 0);
}

static bool keep_writable(const struct step *step) {
    return disks_keep_writable(step->words[1]);
}

static bool seal(const struct step *step) {
    return disks_seal(step->words[1]);
}

static bool make_folder(const struct step *step) {
    return make_folders(step->words[1]);
}

/* Whatever the image or an earlier run has there stays. */
static bool make_link(const struct step *step) {
    return symlink(step->words[2], step->words[1]) == 0 || errno == EEXIST;
}

/* One that fails is missed only by a program that needs it, which then says so. */
static bool load_module(const struct step *step) {
    if (syscall(SYS_init_module, step->words[2], step->lengths[2], "") != 0 && errno != EEXIST) {
        dprintf(STDERR_FILENO, "cannot load %s: %s\n", step->words[1], strerror(errno));
    }
    return true;
}

static bool limit_mknod(const struct step *step) {
    return devices_allow_only((unsigned)step_number(step, 2), (unsigned)step_number(step, 3));
}

static bool write_setting(const struct step *step) {
    return write_file(step->words[1], step->words[2]);
}

/* For a setting that a kernel may lack. */
static bool write_if_present(const struct step *step) {
    return write_setting(step) || errno == ENOENT;
}

/* A failure names the step's first argument. */
static const struct {
    const char *verb;
    size_t arguments;
    bool (*take)(const struct step *step);
    const char *purpose;
} VERBS[] = {
    {"root", 2, enter_root, "make its root of"},
    {"disk", 4, mount_disk, "mount the disk for"},
    {"mount", 3, mount_virtual, "mount"},
    {"file", 6, place_file, "place the file"},
    {"keep", 1, keep_writable, "set apart"},
    {"seal", 1, seal, "write-protect"},
    {"folder", 1, make_folder, "make the folder"},
    {"link", 2, make_link, "make the link"},
    {"write", 2, write_setting, "set"},
    {"write_if_present", 2, write_if_present, "set"},
    {"raise", 1, raise_link, "bring up"},
    {"address", 4, address_link, "give an address to"},
    {"route", 1, add_route, "route through"},
    {"module", 2, load_module, "load"},
    {"only_node", 3, limit_mknod, "limit mknod to"},
    {"route_loopback", 2, route_loopback_address, "add a route to"},
    {"seed", 2, seed, "seed"},
};

static const char *take(const struct step *step) {
    for (size_t i = 0; i < sizeof VERBS / sizeof *VERBS; i++) {
        if (step_is(step, VERBS[i].verb, VERBS[i].arguments)) {
            return VERBS[i].take(step)
                       ? NULL
                       : text("cannot %s %s: %s", VERBS[i].purpose, step->words[1], strerror(errno));
        }
    }
    return text("does not know the step '%s'", step->count > 0 ? step->words[0] : "");
}

const char *set_up(struct script script) {
    const char *failure = NULL;
    umask(022);
    for (size_t i = 0; i < script.count && failure == NULL; i++) {
        failure = take(&script.steps[i]);
    }
    return failure;
}
