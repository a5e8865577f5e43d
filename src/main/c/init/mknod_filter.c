#include "mknod_filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define X32_CALL 0x40000000u
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

/* Other system calls jump past these 13 instructions. S_IFBLK includes the S_IFCHR bit. */
#define CHECK_CALL(architecture, number, mode, device)                                                       \
    LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 0, 11), LOAD(nr),                          \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~X32_CALL), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 8),   \
        LOAD(args[mode]), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, S_IFCHR, 0, 4),                               \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, S_IFMT), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, S_IFCHR, 0, 3),     \
        LOAD(args[mode + 1]), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, device, 0, 1),                             \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

bool mknod_allow_only(unsigned major, unsigned minor) {
    const unsigned device = (unsigned)makedev(major, minor);
    /* mknod and mknodat, for 64-bit and for 32-bit programs. Every guest is x86. */
    struct sock_filter filter[] = {
        CHECK_CALL(AUDIT_ARCH_X86_64, 133, 1, device), CHECK_CALL(AUDIT_ARCH_X86_64, 259, 2, device),
        CHECK_CALL(AUDIT_ARCH_I386, 14, 1, device),    CHECK_CALL(AUDIT_ARCH_I386, 297, 2, device),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
