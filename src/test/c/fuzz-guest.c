/* Fuzzes the host's end of a session. The input is everything that the guest sends. */
#include "../../main/c/monitor/session.c" /* for its state, which must be reset */

#include <stdlib.h>

static int launches;

/* Fakes for plan.c. */
struct script plan;

void plan_mark(const char *name, long long value) {
    (void)name;
    (void)value;
}

void plan_report(const char *step, int number) {
    (void)step;
    (void)number;
    launches++;
}

/* Discards the guest's output, which would drown the fuzzer's. */
static void receive_quietly(int stream) {
    int nowhere = open("/dev/null", O_WRONLY), out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    while (receive(stream)) {
    }
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    close(nowhere);
    close(out);
    close(err);
}

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length) {
    int ends[2];
    if (pipe(ends) != 0) {
        abort();
    }
    write_fully(ends[1], input, length);
    close(ends[1]);
    outcome = (struct outcome){.code = 1, .cause.step = "guest"};
    inbox_length = 0;
    launches = 0;

    receive_quietly(ends[0]);

    close(ends[0]);
    bool valid_status =
        outcome.code >= 0 && outcome.code <= 255 && outcome.signal >= 0 && outcome.signal <= SIGRTMAX;
    bool valid_cause = outcome.cause.step[strspn(outcome.cause.step, "abcdefghijklmnopqrstuvwxyz_")] == '\0';
    if (!valid_status || !valid_cause || launches != outcome.launched) {
        abort();
    }
    return 0;
}
