/* A list of steps, each a list of words of any bytes: a monitor's plan, or a guest's set-up. See
 * docs/internals/formats.md. */
#ifndef REEVE_SCRIPT_H
#define REEVE_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>

struct step {
    size_t count;
    char **words; /* each ends with a NUL beyond its length, and the list with NULL */
    size_t *lengths;
};

struct script {
    size_t count;
    struct step *steps;
};

/* The result points into `bytes`. Dies if they are no script. */
struct script script_parse(char *bytes, size_t length);

/* Whether it has this first word, and at least `arguments` more. */
bool step_is(const struct step *step, const char *verb, size_t arguments);

/* The first such step, or dies. */
const struct step *script_need(const struct script *script, const char *verb, size_t arguments);

/* The same, or NULL. */
const struct step *script_find(const struct script *script, const char *verb, size_t arguments);

unsigned long step_number(const struct step *step, size_t index);

#endif
