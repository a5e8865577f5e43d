/* Fuzzes a session's shim. The input is the frames that its agent sends. */
#include "../../main/c/shim/session.c" /* for its state, which must be reset */

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length) {
    int ends[2];
    if (length == 0 || pipe(ends) != 0) {
        return 0;
    }
    write_fully(ends[1], input + 1, length - 1);
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    child = (struct child){.output = {-1, -1}, .input = -1}; /* with no PID, nothing is signalled */
    spec.tty = input[0] % 2 == 1;
    kill_at = NEVER;

    for (agent_gone = false; !agent_gone;) {
        read_frame();
        if (to_child.length > CHUNK_BYTES) {
            abort();
        }
    }

    if (kill_at == NEVER) {
        abort(); /* a session whose agent has gone must end */
    }
    return 0;
}
