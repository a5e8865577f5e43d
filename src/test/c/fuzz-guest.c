/* Gives libFuzzer's input to the host's end of a session, as all that a guest says in it. */
#include "../../main/c/monitor/attend.c" /* for its state, which must be reset */

#include <stdlib.h>

static int launches;

/* These stand in for plan.c. */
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

/* What the guest prints must not drown the fuzzer's own words. */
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
    news_length = 0;
    launches = 0;

    receive_quietly(ends[0]);

    close(ends[0]);
    bool ends_as_a_process_can =
        outcome.code >= 0 && outcome.code <= 255 && outcome.signal >= 0 && outcome.signal <= SIGRTMAX;
    bool cause_is_a_word =
        outcome.cause.step[strspn(outcome.cause.step, "abcdefghijklmnopqrstuvwxyz_")] == '\0';
    if (!ends_as_a_process_can || !cause_is_a_word || launches != outcome.launched) {
        abort();
    }
    return 0;
}
