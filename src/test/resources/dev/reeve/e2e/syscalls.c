/* Prints the errno, or 0, of the system calls that a container's filter judges by their arguments. */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(const char *name, long result) {
    printf("%s=%d\n", name, result < 0 ? errno : 0);
}

#ifdef __x86_64__
enum {
    SOCKETCALL_32 = 102,
    SOCKET_32 = 359,
    SOCKETCALL_SOCKET = 1
};

static long call_32(long number, long first, long second) {
    int result;
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "a"(number), "b"(first), "c"(second), "d"(0)
                     : "memory", "r8", "r9", "r10", "r11");
    errno = -result;
    return result;
}

static long socket_by_socketcall(unsigned family, unsigned type) {
    static unsigned arguments[3]; /* static, so that its address has 32 bits */
    arguments[0] = family;
    arguments[1] = type;
    return call_32(SOCKETCALL_32, SOCKETCALL_SOCKET, (long)arguments);
}

static void report_32(void) {
    report("32-bit alg", call_32(SOCKET_32, AF_ALG, SOCK_SEQPACKET));
    report("32-bit inet", call_32(SOCKET_32, AF_INET, SOCK_DGRAM));
    report("socketcall alg", socket_by_socketcall(AF_ALG, SOCK_SEQPACKET));
    report("socketcall inet", socket_by_socketcall(AF_INET, SOCK_DGRAM));
}
#else
static void report_32(void) {
}
#endif

int main(void) {
    setbuf(stdout, NULL);
    report("inet", socket(AF_INET, SOCK_DGRAM, 0));
    report("alg", socket(AF_ALG, SOCK_SEQPACKET, 0));
    report("vsock", socket(AF_VSOCK, SOCK_STREAM, 0));
    report("alg with high bits", syscall(SYS_socket, (1L << 32) | AF_ALG, SOCK_SEQPACKET, 0));
    long child = syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        _exit(0);
    }
    report("clone", child);
    if (fork() == 0) { /* a kernel without 32-bit calls kills it */
        report_32();
        _exit(0);
    }
    wait(NULL);
    return 0;
}
