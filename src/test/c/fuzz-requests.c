/*
 * Fuzzes the parsers of a shim's launch request and of a guest's setup script. Each must accept the input or
 * call die().
 */
#include "../../main/c/channel/script.h"
#include "../../main/c/common/io.h"
#include "../../main/c/shim/spec.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BLOCKS 65536
#define MAX_INPUT_BYTES 65535

/* Fakes for io.c. die() ends only the current input, whose memory is then freed. */
static jmp_buf on_die;
static void *blocks[MAX_BLOCKS];
static size_t block_count;
static const unsigned char *unread;
static size_t unread_length;

void die(const char *format, ...) {
    (void)format;
    longjmp(on_die, 1);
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

/* Reads the whole list, so that ASan detects a missing terminator. */
static void walk(char *const *args) {
    for (; *args != NULL; args++) {
        if (strlen(*args) > MAX_INPUT_BYTES) {
            abort();
        }
    }
}

static void parse_as_request(const unsigned char *input, size_t length) {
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
    for (size_t i = 0; i < spec.hook_count; i++) {
        walk(spec.hooks[i].args);
    }
}

static void parse_as_script(const unsigned char *input, size_t length) {
    struct script script = script_parse(memcpy(allocate(length + 1, 1), input, length), length);
    for (size_t i = 0; i < script.count; i++) {
        walk(script.steps[i].args);
    }
    step_number(script_require(&script, "a", 1), 1);
}

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length) {
    if (setjmp(on_die) == 0) {
        parse_as_request(input, length);
    }
    if (setjmp(on_die) == 0) {
        parse_as_script(input, length);
    }
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    return 0;
}
