package dev.reeve.manifest.importing;

import dev.reeve.base.value.ShellWords;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Converts a process's readiness probe, or else its liveness probe, to a health check. */
record ProcessComposeProbe(SourceSection process, ServiceDraft service, ProcessComposeProcess.Shared shared) {
    private static final String READINESS = "readiness_probe";
    private static final String LIVENESS = "liveness_probe";
    private static final int DEFAULT_PERIOD = 10;
    private static final int DEFAULT_FAILURES = 3;
    private static final int OK = 200;
    private static final int FIRST_ERROR = 400;

    /** process-compose stops a process that fails its readiness probe, but never for its liveness probe. */
    void read(boolean restarts) {
        boolean readiness = process.has(READINESS);
        if (!process.has(LIVENESS) && !readiness) {
            return;
        }
        String key = readiness ? READINESS : LIVENESS;
        SourceSection probe = process.keys(key);
        Map<String, Object> check = probe.has("exec")
                ? exec(probe.keys("exec"))
                : probe.has("http_get") ? http(probe.keys("http_get")) : Map.of();
        if (check.isEmpty()) {
            process.leftOut(key, "It has neither a command under 'exec' nor 'http_get'.");
            return;
        }
        if (probe.has("exec")) {
            probe.leftOut("http_get", "As for process-compose, 'exec' wins over it.");
        }
        timing(probe, check);
        check.put("restart", readiness && restarts);
        if (!readiness) {
            process.changed(LIVENESS, "It is the health check, so the service is not ready until it passes.");
        } else {
            process.leftOut(LIVENESS, "A service has one health check, and that is the readiness probe.");
        }
        if (readiness && !restarts) {
            process.changed(READINESS, "When it fails, the service is shown as unhealthy, and is not stopped.");
        }
        service.set(ServiceDraft.ServiceKey.HEALTHCHECK, check);
        probe.reportUnread();
    }

    private static void timing(SourceSection probe, Map<String, Object> check) {
        int period = positive(probe, "period_seconds").orElse(DEFAULT_PERIOD);
        int timeout = positive(probe, "timeout_seconds").orElse(1);
        check.put("interval", ServiceDraft.seconds(period));
        check.put("timeout", ServiceDraft.seconds(timeout));
        positive(probe, "failure_threshold")
                .filter(count -> count != DEFAULT_FAILURES)
                .ifPresent(count -> check.put("retries", count));
        positive(probe, "initial_delay_seconds").ifPresent(delay -> {
            check.put("start_period", ServiceDraft.seconds(delay));
            probe.changed("initial_delay_seconds", "Reeve probes at once, and ignores failures for this long.");
        });
        if (positive(probe, "success_threshold").orElse(1) > 1) {
            probe.leftOut("success_threshold", "One success makes a service healthy.");
        }
    }

    private static Optional<Integer> positive(SourceSection keys, String key) {
        return keys.number(key, -ProcessComposePolicy.MAX_NUMBER, ProcessComposePolicy.MAX_NUMBER)
                .filter(number -> number > 0);
    }

    private Map<String, Object> exec(SourceSection exec) {
        Map<String, Object> check = new LinkedHashMap<>();
        String prelude = exec.value("working_dir", shared.directory()::resolve)
                .map(directory -> InterpolatedText.literal(directory.normalize().toString()))
                .map(directory -> "cd " + ShellWords.quote(directory) + " || exit; ")
                .orElse("");
        exec.text("command").filter(command -> !command.isBlank()).ifPresent(command -> {
            service.addScript(command);
            check.put("test", shared.shell().commandFor(prelude + command, List.of("CMD")));
        });
        exec.reportUnread();
        return check;
    }

    private static Map<String, Object> http(SourceSection get) {
        Optional<String> port = part(get, "port").or(() -> part(get, "num_port"));
        if (port.isPresent() && !port.get().matches("[1-9]\\d*|.*\\$\\{.*")) {
            get.leftOut("port", "It is not a number, so process-compose leaves it out too.");
            port = Optional.empty();
        }
        String url =
                part(get, "scheme").orElse("http") + "://" + part(get, "host").orElse("127.0.0.1")
                        + port.map(number -> ":" + number).orElse("")
                        + part(get, "path").orElse("/").replace(" ", "%20");
        int status =
                positive(get, "status_code").filter(code -> code < FIRST_ERROR).orElse(OK);
        get.has("num_port");
        get.leftOut("headers", "Reeve's http probe sends no custom headers. Use a 'test' that runs curl.");
        get.reportUnread();
        return ServiceDraft.mapping("http", url, "status", status);
    }

    private static Optional<String> part(SourceSection get, String key) {
        return get.text(key).map(String::strip).filter(text -> !text.isEmpty());
    }
}
