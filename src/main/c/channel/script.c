#include "script.h"
#include "../common/io.h"

#include <endian.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct cursor {
    char *next;
    size_t left;
};

static char *consume(struct cursor *cursor, size_t length) {
    if (length > cursor->left) {
        errno = 0;
        die("the script is truncated");
    }
    cursor->next += length;
    cursor->left -= length;
    return cursor->next - length;
}

/* Every counted item takes at least one byte, so a count above the remaining length is invalid. */
static size_t read_count(struct cursor *cursor) {
    uint32_t count;
    memcpy(&count, consume(cursor, sizeof count), sizeof count);
    consume(&(struct cursor){cursor->next, cursor->left}, be32toh(count));
    return be32toh(count);
}

struct script script_parse(char *bytes, size_t length) {
    struct cursor cursor = {bytes, length};
    struct script script = {.count = read_count(&cursor)};
    script.steps = allocate(script.count + 1, sizeof *script.steps);
    for (struct step *step = script.steps; step < script.steps + script.count; step++) {
        step->count = read_count(&cursor);
        step->args = allocate(step->count + 1, sizeof *step->args);
        step->lengths = allocate(step->count + 1, sizeof *step->lengths);
        for (size_t i = 0; i < step->count; i++) {
            step->lengths[i] = read_count(&cursor);
            step->args[i] = consume(&cursor, step->lengths[i] + 1);
            step->args[i][step->lengths[i]] = '\0';
        }
    }
    return script;
}

bool step_is(const struct step *step, const char *verb, size_t arguments) {
    return step->count > arguments && strcmp(step->args[0], verb) == 0;
}

const struct step *script_find(const struct script *script, const char *verb, size_t arguments) {
    for (size_t i = 0; i < script->count; i++) {
        if (step_is(&script->steps[i], verb, arguments)) {
            return &script->steps[i];
        }
    }
    return NULL;
}

const struct step *script_require(const struct script *script, const char *verb, size_t arguments) {
    const struct step *step = script_find(script, verb, arguments);
    if (step == NULL) {
        errno = 0;
        die("the script lacks the step '%s'", verb);
    }
    return step;
}

unsigned long step_number(const struct step *step, size_t index) {
    return strtoul(step->args[index], NULL, 10);
}
