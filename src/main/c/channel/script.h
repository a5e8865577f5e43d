/* A monitor's plan or a guest's setup: steps with binary-safe arguments. See docs/internals/formats.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct step {
    size_t count;
    char **args; /* NULL-terminated; each has a NUL after its length */
    size_t *lengths;
};

struct script {
    size_t count;
    struct step *steps;
};

/* The result points into `bytes`. Dies if they are malformed. */
struct script script_parse(char *bytes, size_t length);

/* True if the step starts with `verb` and has at least `arguments` more items. */
bool step_is(const struct step *step, const char *verb, size_t arguments);

/* Returns the first matching step, or dies. */
const struct step *script_require(const struct script *script, const char *verb, size_t arguments);

/* Returns the first matching step, or NULL. */
const struct step *script_find(const struct script *script, const char *verb, size_t arguments);

unsigned long step_number(const struct step *step, size_t index);
