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

static char *take(struct cursor *cursor, size_t length) {
    if (length > cursor->left) {
        errno = 0;
        die("the script is cut short");
    }
    cursor->next += length;
    cursor->left -= length;
    return cursor->next - length;
}

/* Whatever it counts takes at least a byte each. */
static size_t take_count(struct cursor *cursor) {
    uint32_t count;
    memcpy(&count, take(cursor, sizeof count), sizeof count);
    take(&(struct cursor){cursor->next, cursor->left}, be32toh(count));
    return be32toh(count);
}

struct script script_parse(char *bytes, size_t length) {
    struct cursor cursor = {bytes, length};
    struct script script = {.count = take_count(&cursor)};
    script.steps = allocate(script.count + 1, sizeof *script.steps);
    for (struct step *step = script.steps; step < script.steps + script.count; step++) {
        step->count = take_count(&cursor);
        step->words = allocate(step->count + 1, sizeof *step->words);
        step->lengths = allocate(step->count + 1, sizeof *step->lengths);
        for (size_t i = 0; i < step->count; i++) {
            step->lengths[i] = take_count(&cursor);
            step->words[i] = take(&cursor, step->lengths[i] + 1);
            step->words[i][step->lengths[i]] = '\0';
        }
    }
    return script;
}

bool step_is(const struct step *step, const char *verb, size_t arguments) {
    return step->count > arguments && strcmp(step->words[0], verb) == 0;
}

const struct step *script_find(const struct script *script, const char *verb, size_t arguments) {
    for (size_t i = 0; i < script->count; i++) {
        if (step_is(&script->steps[i], verb, arguments)) {
            return &script->steps[i];
        }
    }
    return NULL;
}

const struct step *script_need(const struct script *script, const char *verb, size_t arguments) {
    const struct step *step = script_find(script, verb, arguments);
    if (step == NULL) {
        errno = 0;
        die("the script lacks the step '%s'", verb);
    }
    return step;
}

unsigned long step_number(const struct step *step, size_t index) {
    return strtoul(step->words[index], NULL, 10);
}
