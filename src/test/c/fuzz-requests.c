/* Gives libFuzzer's input to the parsers of a shim's launch request and of a guest's set-up. Each accepts it
 * or dies. */
#include "../../main/c/channel/script.h"
#include "../../main/c/common/io.h"
#include "../../main/c/shim/spec.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BLOCKS 65536
#define MAX_INPUT_BYTES 65535

/* These stand in for io.c, so that a death and its memory end with one input. */
static jmp_buf death;
static void *blocks[MAX_BLOCKS];
static size_t block_count;
static const unsigned char *unread;
static size_t unread_length;

void die(const char *format, ...) {
    (void)format;
    longjmp(death, 1);
}

void *allocate(size_t count, size_t size) {
    if (block_count == MAX_BLOCKS) {
        abort();
    }
    return blocks[block_count++] = calloc(count, size);
}

bool read_fully(int fd, void *data, size_t length) {
    (void)fd;
    if (length > unread_length) {
        return false;
    }
    memcpy(data, unread, length);
    unread += length;
    unread_length -= length;
    return true;
}

/* Under ASan, reading every list to its end shows that it has one. */
static void walk(char *const *words) {
    for (; *words != NULL; words++) {
        if (strlen(*words) > MAX_INPUT_BYTES) {
            abort();
        }
    }
}

static void as_request(const unsigned char *input, size_t length) {
    unsigned char *framed = allocate(length + 5, 1);
    const unsigned char header[] = {PROTOCOL_VERSION, 0, 0, (unsigned char)(length >> 8),
                                    (unsigned char)length};
    memcpy(framed, header, sizeof header);
    memcpy(framed + sizeof header, input, length);
    unread = framed;
    unread_length = length + sizeof header;
    struct spec spec;
    spec_read(0, &spec);
    walk(spec.arguments);
    walk(spec.environment);
    for (size_t i = 0; i < spec.errand_count; i++) {
        walk(spec.errands[i].words);
    }
}

static void as_script(const unsigned char *input, size_t length) {
    struct script script = script_parse(memcpy(allocate(length + 1, 1), input, length), length);
    for (size_t i = 0; i < script.count; i++) {
        walk(script.steps[i].words);
    }
    step_number(script_need(&script, "a", 1), 1);
}

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length) {
    if (setjmp(death) == 0) {
        as_request(input, length);
    }
    if (setjmp(death) == 0) {
        as_script(input, length);
    }
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    return 0;
}
