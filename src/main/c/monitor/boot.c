#include "boot.h"
#include "../channel/handshake.h"
#include "../common/io.h"
#include "plan.h"
#include "vmm.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define API_PAUSE_MS 1
#define MAX_ANSWER_BYTES 2048
#define PARTING_MS 5000 /* for a guest that has failed to unmount its disks, or a VMM to finish dying */

static int caller;
static int64_t deadline;
static const char *awaited;

static _Noreturn void give_up(int patience_ms) {
    vmm_await_end(monotonic_ms() + patience_ms);
    plan_report("guest", EIO);
    _exit(1);
}

static _Noreturn void mourn(void) {
    int status = vmm_await_end(monotonic_ms() + PARTING_MS);
    const char *words = vmm_show_last_words();
    if (WIFSIGNALED(status)) {
        plan_complain("its VMM was killed by signal %d", WTERMSIG(status));
    } else if (status != 0) {
        plan_complain("its VMM exited with code %d: %.300s", WEXITSTATUS(status), words);
    } else {
        plan_complain("its guest ended while it booted: %.300s",
                      *words ? words : "mem_limit may be too low for its kernel");
    }
    give_up(0);
}

/* Returns whether `fd` is ready. It waits at most `pause_ms`, unless that is negative. */
static bool await(int fd, short events, int pause_ms) {
    struct pollfd ready[VMM_WATCHES + 2] = {[VMM_WATCHES] = {fd, events, 0}, {caller, 0, 0}};
    vmm_watch(ready);
    poll(ready, VMM_WATCHES + 2, pause_ms < 0 ? ms_until(deadline) : pause_ms);
    vmm_attend(ready);
    if (ready[VMM_WATCHES + 1].revents != 0) {
        vmm_await_end(0);
        _exit(0);
    }
    if (ready[VMM_WATCHES].revents == 0 && vmm_has_ended()) {
        mourn();
    }
    if (monotonic_ms() >= deadline) {
        vmm_await_end(0);
        vmm_show_last_words();
        plan_complain("%s within %lu s", awaited, step_number(script_need(&plan, "boot_ms", 1), 1) / 1000);
        give_up(0);
    }
    return ready[VMM_WATCHES].revents != 0;
}

static void transfer(int fd, short direction, void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        while (!await(fd, direction, -1)) {
        }
        char *rest = (char *)bytes + done;
        ssize_t count = direction == POLLIN ? read(fd, rest, length - done) : write(fd, rest, length - done);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            mourn();
        }
        done += count > 0 ? (size_t)count : 0;
    }
}

/* Firecracker answers 204 with no body, or explains itself in a short one. */
static void call(int api, const char *path, const char *body) {
    char *request = text("PUT %s HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                         path, strlen(body), body);
    transfer(api, POLLOUT, request, strlen(request));
    char answer[MAX_ANSWER_BYTES + 1] = "";
    size_t length = 0;
    while (strstr(answer, "\r\n\r\n") == NULL && length < MAX_ANSWER_BYTES) {
        transfer(api, POLLIN, answer + length, 1);
        ssize_t more = read(api, answer + length + 1, MAX_ANSWER_BYTES - length - 1);
        length += 1 + (more > 0 ? (size_t)more : 0);
    }
    if (strncmp(answer, "HTTP/1.1 204", strlen("HTTP/1.1 204")) != 0) {
        const char *fault = strchr(answer, '{');
        plan_complain("Firecracker refused %s: %.400s", path, fault != NULL ? fault : answer);
        give_up(0);
    }
}

/* The last call starts the machine. */
static void configure(const char *socket) {
    int api;
    awaited = "its VMM did not answer";
    while ((api = unix_socket(socket, false)) < 0) {
        await(-1, 0, API_PAUSE_MS);
    }
    fcntl(api, F_SETFL, O_NONBLOCK);
    for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++) {
        if (step_is(step, "call", 2)) {
            plan_mark("start_call", monotonic_ms());
            call(api, step->words[1], step->words[2]);
        }
    }
    close(api);
}

static void shake_hands(int channel) {
    struct hello hello;
    transfer(channel, POLLIN, &hello, sizeof hello);
    plan_mark("hello", monotonic_ms());
    if (memcmp(hello.magic, GUEST_MAGIC, sizeof hello.magic) != 0 || hello.version != GUEST_VERSION) {
        plan_complain("its guest does not speak version %d of Reeve's protocol", GUEST_VERSION);
        give_up(0);
    }
    const struct step *setup = script_need(&plan, "setup", 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct config config = {htobe64((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec),
                            htobe64(setup->lengths[1])};
    struct status status;
    awaited = "its guest was not set up";
    transfer(channel, POLLOUT, &config, sizeof config);
    transfer(channel, POLLOUT, setup->words[1], setup->lengths[1]);
    transfer(channel, POLLIN, &status, sizeof status);
    if (status.failed) {
        plan_complain("its guest %.*s", (int)sizeof status.reason, status.reason);
        close(channel);
        give_up(PARTING_MS);
    }
    plan_mark("set_up", monotonic_ms());
}

int boot(int own_caller) {
    caller = own_caller;
    deadline = monotonic_ms() + (int64_t)step_number(script_need(&plan, "boot_ms", 1), 1);
    const char *name = script_need(&plan, "channel", 1)->words[1];
    const struct step *api = script_find(&plan, "api", 1);
    int listener = unix_socket(name, true);
    if (listener < 0 || chown(name, (uid_t)plan_user(), (gid_t)plan_user()) != 0) {
        plan_fail("cannot listen for its guest");
    }
    plan_mark("start_call", monotonic_ms());
    vmm_start();
    if (api != NULL) {
        configure(api->words[1]);
    }
    awaited = "its guest did not boot";
    while (!await(listener, POLLIN, -1)) {
    }
    int channel = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    close(listener); /* so that nothing else in the guest can call */
    while (!await(channel, POLLIN, -1)) {
    }
    /* Only now, when the VMM is sure to have its own user, and so can still be killed. */
    plan_become_powerless();
    shake_hands(channel);
    return channel;
}
