/* Linked into sanitized builds only. A shim has no stderr, so findings go to files that the tests read. */

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* Leak detection is off: these programs allocate only at start-up, and end with _exit or exec. */
const char *__asan_default_options(void) {
    return "detect_leaks=0:log_path=" FINDINGS "/asan";
}

const char *__ubsan_default_options(void) {
    return "print_stacktrace=1:log_path=" FINDINGS "/ubsan";
}
