package dev.reeve.agent.preflight;

import dev.reeve.api.Finding;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.util.ArrayList;
import java.util.List;

/** Collects the findings of one kind of check for one service. */
record FindingCollector(String service, Finding.Check check, List<Finding> found) {
    /** Runs a check, and returns its findings. If the check itself fails, that is an error. */
    static List<Finding> collect(ServiceSpec spec, Finding.Check check, BackgroundTasks.Task<FindingCollector> task) {
        FindingCollector findings = new FindingCollector(spec.name(), check, new ArrayList<>());
        String failed = "cannot check its " + Values.name(check) + ": ";
        try {
            task.run(findings);
        } catch (IOException failure) {
            findings.errorThatMayPass(failed + Errno.explain(failure));
        } catch (InvalidPathException | UncheckedIOException failure) {
            findings.error(failed + failure.getMessage());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            findings.errorThatMayPass(failed + "interrupted");
        }
        return findings.found();
    }

    void error(String message) {
        add(Finding.Severity.ERROR, message);
    }

    void error(Objection objection) {
        error(objection.toString());
    }

    void errorThatMayPass(String message) {
        add(Finding.Severity.ERROR_THAT_MAY_PASS, message);
    }

    void warning(String message) {
        add(Finding.Severity.WARNING, message);
    }

    private void add(Finding.Severity severity, String message) {
        found.add(new Finding(service, check, severity, message));
    }
}
