package dev.reeve.manifest.importing;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.importing.ServiceDraft.ServiceKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Reads how a program is restarted, stopped and logged. */
record SupervisordPolicy(SourceSection keys, ServiceDraft service) {
    private static final int MAX_COUNT = 1_000_000;
    private static final int MAX_SECONDS = 100_000_000;
    private static final int DEFAULT_RETRIES = 3;
    private static final int DEFAULT_WAIT = 10;
    private static final int DEFAULT_BACKUPS = 10;
    private static final int MAX_LOG_FILES = 1000;
    private static final long DEFAULT_LOG_BYTES = 50L << 20;
    private static final long MIN_LOG_BYTES = 1L << 10;
    private static final long MAX_LOG_BYTES = 1L << 30;

    void read() {
        restarts();
        stopping();
        logs();
    }

    /** supervisord gives up only on a program that keeps exiting within {@code startsecs}. */
    private void restarts() {
        String policy =
                keys.value("autorestart", SupervisordPolicy::restartPolicy).orElse("on-failure");
        Set<Integer> expected =
                keys.value("exitcodes", SupervisordPolicy::exitCodes).orElse(Set.of(0));
        int seconds = keys.number("startsecs", 0, MAX_SECONDS).orElse(1);
        int retries = keys.number("startretries", 0, Integer.MAX_VALUE).orElse(DEFAULT_RETRIES);
        if (policy.equals("on-failure") && !expected.contains(0)) {
            policy = "always";
            keys.changed("exitcodes", "Reeve restarts the service after any exit, these too.");
        } else if (policy.equals("on-failure") && expected.size() > 1) {
            keys.changed(
                    "exitcodes", "Only 0 is a success for Reeve, so it restarts the service after the other codes.");
        }
        if (policy.equals("on-failure") && seconds > 0 && retries <= MAX_COUNT) {
            policy += ":" + Math.max(retries, 1);
            if (retries == 0) {
                keys.changed("startretries", "Reeve tries once more before it gives up.");
            }
        } else if (policy.equals("always") && seconds > 0) {
            keys.leftOut(
                    "startretries", "With 'restart: always', Reeve never gives up. It waits up to 30s between tries.");
        } else if (policy.equals("no") && seconds > 0) {
            keys.leftOut(
                    Map.of("startsecs startretries", "With 'restart: no', Reeve does not try a failed start again."));
        }
        service.set(ServiceKey.RESTART, policy);
        if (!policy.equals("no")) {
            service.set(ServiceKey.BACKOFF, Map.of("reset_after", ServiceDraft.seconds(seconds)));
        }
    }

    private static String restartPolicy(String text) {
        try {
            return Values.normalize(text).equals("unexpected")
                    ? "on-failure"
                    : SupervisordProgram.bool(text) ? "always" : "no";
        } catch (InvalidValueException neither) {
            throw new InvalidValueException(Values.quote(text) + " is not one of: true, false, unexpected.");
        }
    }

    private static Set<Integer> exitCodes(String text) {
        return Set.copyOf(Stream.of(text.split(",", -1))
                .filter(code -> !code.isBlank())
                .map(code -> Values.integer(code, 0, 255))
                .toList());
    }

    private void stopping() {
        keys.value("stopsignal", Signal::parse)
                .filter(signal -> !signal.equals(Signal.TERM))
                .ifPresent(signal -> service.set(ServiceKey.STOP_SIGNAL, signal.toString()));
        keys.number("stopwaitsecs", 0, MAX_SECONDS)
                .filter(seconds -> seconds != DEFAULT_WAIT)
                .ifPresent(service::stopWithin);
        if (keys.value("stopasgroup", SupervisordProgram::bool).orElse(false)) {
            service.set(ServiceKey.STOP_AS_GROUP, true);
        } else if (keys.has("stopasgroup")) {
            keys.changed("stopasgroup", "Processes that outlive the main process get the signal too.");
        }
        if (!keys.value("killasgroup", SupervisordProgram::bool).orElse(true)) {
            keys.changed("killasgroup", "Reeve leaves none of a service's processes behind.");
        }
    }

    /** Both streams share one log, so the larger limit applies. */
    private void logs() {
        List<Long> sizes = new ArrayList<>();
        List<Integer> backups = new ArrayList<>();
        for (String stream : List.of("stdout", "stderr")) {
            String size = stream + "_logfile_maxbytes";
            keys.value(size, text -> ByteSize.parse(text).bytes()).ifPresent(bytes -> {
                if (bytes == 0) {
                    keys.leftOut(size, "Reeve always rotates its logs. Set the limits under 'logging'.");
                    return;
                }
                sizes.add(Math.clamp(bytes, MIN_LOG_BYTES, MAX_LOG_BYTES));
                if (!sizes.getLast().equals(bytes)) {
                    keys.changed(size, "A log file holds from 1k to 1g.");
                }
            });
            keys.number(stream + "_logfile_backups", 0, Integer.MAX_VALUE).ifPresent(count -> {
                backups.add(Math.min(count, MAX_LOG_FILES - 1));
                if (count >= MAX_LOG_FILES) {
                    keys.changed(stream + "_logfile_backups", "Reeve keeps up to 1,000 files.");
                }
            });
        }
        if (!sizes.isEmpty() || !backups.isEmpty()) {
            ByteSize size = new ByteSize(sizes.isEmpty() ? DEFAULT_LOG_BYTES : Collections.max(sizes));
            int files = (backups.isEmpty() ? DEFAULT_BACKUPS : Collections.max(backups)) + 1;
            Map<String, Object> options = ServiceDraft.mapping("max-size", size.toString(), "max-file", files);
            service.set(ServiceKey.LOGGING, Map.of("options", options));
        }
        if (Set.copyOf(sizes).size() > 1 || Set.copyOf(backups).size() > 1) {
            keys.changed(
                    Set.copyOf(sizes).size() > 1 ? "stderr_logfile_maxbytes" : "stderr_logfile_backups",
                    "Both streams share one log, which has the larger limits.");
        }
        if (!keys.value("redirect_stderr", SupervisordProgram::bool).orElse(true)) {
            keys.changed("redirect_stderr", "Both streams share one log, which records the stream of each line.");
        }
    }
}
