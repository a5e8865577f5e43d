#include "privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_CAPABILITIES 64

static bool is_kept(const struct spec *spec, int capability) {
    return (spec->capabilities >> capability) & 1;
}

/* Root regains the whole bounding set at exec. */
static bool limit_bounding_set(const struct spec *spec) {
    for (int capability = 0; capability < MAX_CAPABILITIES; capability++) {
        if (!is_kept(spec, capability) && prctl(PR_CAPBSET_READ, capability) > 0 &&
            prctl(PR_CAPBSET_DROP, capability) != 0) {
            return false;
        }
    }
    return prctl(PR_SET_KEEPCAPS, 1) == 0;
}

/* A non-root user keeps only ambient capabilities across exec. In a container it keeps none. */
static bool set_capabilities(const struct spec *spec) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2];
    for (int i = 0; i < 2; i++) {
        uint32_t bits = (uint32_t)(spec->capabilities >> (32 * i));
        halves[i] = (struct __user_cap_data_struct){bits, bits, spec->in_guest ? 0 : bits};
    }
    if (syscall(SYS_capset, &header, halves) != 0) {
        return false;
    }
    for (int capability = 0; capability < MAX_CAPABILITIES; capability++) {
        if (!spec->in_guest && is_kept(spec, capability) &&
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) != 0) {
            return false;
        }
    }
    return true;
}

static bool become_user(const struct spec *spec) {
    return setgroups(spec->group_count, spec->groups) == 0 && setgid(spec->gid) == 0 &&
           setuid(spec->uid) == 0;
}

const char *privileges_drop(const struct spec *spec) {
    if (spec->limit_capabilities && !limit_bounding_set(spec)) {
        return "capabilities";
    }
    if (spec->switch_user && !become_user(spec)) {
        return "user";
    }
    if (spec->limit_capabilities && !set_capabilities(spec)) {
        return "capabilities";
    }
    return spec->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ? "privileges" : NULL;
}
