/* Linked into sanitized builds only. A shim has no stderr, so findings go to files that the tests read. */

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* Leaks are not looked for: these programs allocate at start-up only, and leave through _exit or exec. */
const char *__asan_default_options(void) {
    return "detect_leaks=0:log_path=" FINDINGS "/asan";
}

const char *__ubsan_default_options(void) {
    return "print_stacktrace=1:log_path=" FINDINGS "/ubsan";
}
