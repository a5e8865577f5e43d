package dev.reeve.manifest.importing;

import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.importing.ServiceDraft.ServiceKey;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads a process's {@code availability} and {@code shutdown}. */
record ProcessComposePolicy(SourceSection process, ServiceDraft service) {
    static final int MAX_NUMBER = 1_000_000;

    private static final int LAST_SIGNAL = 31;
    private static final List<String> POLICIES = List.of("no", "always", "on_failure", "exit_on_failure");
    private static final String OTHERS_KEEP_RUNNING = "The end of one service never stops the others.";

    /** Returns whether the service is ever restarted. */
    boolean read() {
        shutdown(process.keys("shutdown"));
        if (!process.texts("success_exit_codes").stream().allMatch("0"::equals)) {
            process.leftOut("success_exit_codes", "Only 0 is a success for Reeve.");
        }
        return availability(process.keys("availability"));
    }

    private boolean availability(SourceSection keys) {
        String policy =
                keys.value("restart", text -> Values.keyword(text, POLICIES)).orElse("no");
        int limit = keys.number("max_restarts", 0, MAX_NUMBER).orElse(0);
        String pause = ServiceDraft.seconds(
                Math.max(1, keys.number("backoff_seconds", 0, MAX_NUMBER).orElse(1)));
        boolean restarts = policy.equals("always") || policy.equals("on_failure");
        service.set(
                ServiceKey.RESTART,
                policy.equals("on_failure") ? "on-failure" + (limit > 0 ? ":" + limit : "") : restarts ? policy : "no");
        if (restarts) {
            service.set(ServiceKey.BACKOFF, ServiceDraft.mapping("initial", pause, "max", pause));
        }
        if (limit > 0 && policy.equals("always")) {
            keys.leftOut("max_restarts", "With 'restart: always', Reeve never gives up.");
        } else if (limit > 0 && restarts) {
            keys.changed("max_restarts", "Reeve counts restarts in a row, and resets the count after a run of 30s.");
        }
        if (policy.equals("exit_on_failure")) {
            keys.changed("restart", "It is not restarted. " + OTHERS_KEEP_RUNNING);
        }
        Stream.of("exit_on_end", "exit_on_skipped")
                .filter(keys::flag)
                .forEach(key -> keys.leftOut(key, OTHERS_KEEP_RUNNING));
        keys.reportUnread();
        return restarts;
    }

    private void shutdown(SourceSection keys) {
        keys.number("signal", -MAX_NUMBER, MAX_NUMBER)
                .filter(number -> number >= 1 && number <= LAST_SIGNAL && number != Signal.TERM.number())
                .ifPresent(number -> service.set(ServiceKey.STOP_SIGNAL, new Signal(number).toString()));
        keys.number("timeout_seconds", 0, MAX_NUMBER)
                .filter(seconds -> seconds > 0)
                .ifPresent(service::stopWithin);
        keys.leftOut(Map.of("command send_keys", "Reeve stops a service only by its stop_signal."));
        if (keys.flag("parent_only")) {
            keys.changed("parent_only", "Processes that outlive the main process get the signal too.");
        } else {
            service.set(ServiceKey.STOP_AS_GROUP, true);
        }
        keys.reportUnread();
    }
}
