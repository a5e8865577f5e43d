#include "boot.h"
#include "../channel/handshake.h"
#include "../common/io.h"
#include "plan.h"
#include "vmm.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define API_RETRY_MS 1
#define MAX_RESPONSE_BYTES 2048
#define EXIT_TIMEOUT_MS 5000 /* for a failed guest to unmount its disks, or a dying VMM to exit */

static int caller;
static int64_t deadline;
static const char *timeout_message;

static _Noreturn void abort_boot(int timeout_ms) {
    vmm_await_exit(monotonic_ms() + timeout_ms);
    plan_report("guest", EIO);
    _exit(1);
}

static _Noreturn void report_vmm_exit(void) {
    int status = vmm_await_exit(monotonic_ms() + EXIT_TIMEOUT_MS);
    const char *last_line = vmm_print_console_tail();
    if (WIFSIGNALED(status)) {
        plan_log_error("its VMM was killed by signal %d", WTERMSIG(status));
    } else if (status != 0) {
        plan_log_error("its VMM exited with code %d: %.300s", WEXITSTATUS(status), last_line);
    } else {
        plan_log_error("its guest ended while it booted: %.300s",
                       *last_line ? last_line : "mem_limit may be too low for its kernel");
    }
    abort_boot(0);
}

/* Returns true if `fd` is ready. Waits at most `pause_ms`, or until the boot deadline if that is negative. */
static bool await(int fd, short events, int pause_ms) {
    struct pollfd ready[VMM_FDS + 2] = {[VMM_FDS] = {fd, events, 0}, {caller, 0, 0}};
    vmm_watch(ready);
    poll(ready, VMM_FDS + 2, pause_ms < 0 ? ms_until(deadline) : pause_ms);
    vmm_handle_events(ready);
    if (ready[VMM_FDS + 1].revents != 0) {
        vmm_await_exit(0);
        _exit(0);
    }
    if (ready[VMM_FDS].revents == 0 && vmm_has_exited()) {
        report_vmm_exit();
    }
    if (monotonic_ms() >= deadline) {
        vmm_await_exit(0);
        vmm_print_console_tail();
        plan_log_error("%s within %lu s", timeout_message,
                       step_number(script_require(&plan, "boot_ms", 1), 1) / 1000);
        abort_boot(0);
    }
    return ready[VMM_FDS].revents != 0;
}

static void transfer(int fd, short direction, void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        while (!await(fd, direction, -1)) {
        }
        char *rest = (char *)bytes + done;
        ssize_t count = direction == POLLIN ? read(fd, rest, length - done) : write(fd, rest, length - done);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            report_vmm_exit();
        }
        done += count > 0 ? (size_t)count : 0;
    }
}

/* Firecracker responds with 204 and no body, or with a short error body. */
static void call_api(int api, const char *path, const char *body) {
    char *request = text("PUT %s HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                         path, strlen(body), body);
    transfer(api, POLLOUT, request, strlen(request));
    char response[MAX_RESPONSE_BYTES + 1] = "";
    size_t length = 0;
    while (strstr(response, "\r\n\r\n") == NULL && length < MAX_RESPONSE_BYTES) {
        transfer(api, POLLIN, response + length, 1);
        ssize_t more = read(api, response + length + 1, MAX_RESPONSE_BYTES - length - 1);
        length += 1 + (more > 0 ? (size_t)more : 0);
    }
    if (strncmp(response, "HTTP/1.1 204", strlen("HTTP/1.1 204")) != 0) {
        const char *fault = strchr(response, '{');
        plan_log_error("Firecracker refused %s: %.400s", path, fault != NULL ? fault : response);
        abort_boot(0);
    }
}

/* The last API call starts the microVM. */
static void configure(const char *socket) {
    int api;
    timeout_message = "its VMM did not answer";
    while ((api = unix_socket(socket, false)) < 0) {
        await(-1, 0, API_RETRY_MS);
    }
    fcntl(api, F_SETFL, O_NONBLOCK);
    for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++) {
        if (step_is(step, "call", 2)) {
            plan_mark("start_call", monotonic_ms());
            call_api(api, step->args[1], step->args[2]);
        }
    }
    close(api);
}

static void handshake(int channel) {
    struct hello hello;
    transfer(channel, POLLIN, &hello, sizeof hello);
    plan_mark("hello", monotonic_ms());
    if (memcmp(hello.magic, GUEST_MAGIC, sizeof hello.magic) != 0 || hello.version != GUEST_VERSION) {
        plan_log_error("its guest does not speak version %d of Reeve's protocol", GUEST_VERSION);
        abort_boot(0);
    }
    const struct step *setup = script_require(&plan, "setup", 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct config config = {htobe64((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec),
                            htobe64(setup->lengths[1])};
    struct status status;
    timeout_message = "its guest was not set up";
    transfer(channel, POLLOUT, &config, sizeof config);
    transfer(channel, POLLOUT, setup->args[1], setup->lengths[1]);
    transfer(channel, POLLIN, &status, sizeof status);
    if (status.failed) {
        plan_log_error("its guest %.*s", (int)sizeof status.reason, status.reason);
        close(channel);
        abort_boot(EXIT_TIMEOUT_MS);
    }
    plan_mark("set_up", monotonic_ms());
}

int boot(int caller_fd) {
    caller = caller_fd;
    deadline = monotonic_ms() + (int64_t)step_number(script_require(&plan, "boot_ms", 1), 1);
    const char *name = script_require(&plan, "channel", 1)->args[1];
    const struct step *api = script_find(&plan, "api", 1);
    int listener = unix_socket(name, true);
    if (listener < 0 || chown(name, (uid_t)plan_user(), (gid_t)plan_user()) != 0) {
        plan_fail("cannot listen for its guest");
    }
    plan_mark("start_call", monotonic_ms());
    vmm_start();
    if (api != NULL) {
        configure(api->args[1]);
    }
    timeout_message = "its guest did not boot";
    while (!await(listener, POLLIN, -1)) {
    }
    int channel = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    close(listener); /* so that nothing else in the guest can connect */
    while (!await(channel, POLLIN, -1)) {
    }
    /* Only now has the VMM certainly switched to the same user, so that this process can still kill it. */
    plan_drop_privileges();
    handshake(channel);
    return channel;
}
