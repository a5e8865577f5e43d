package dev.reeve.agent.preflight;

import dev.reeve.api.Finding;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.util.List;

/** Collects the findings of one kind of check for one service. */
final class FindingCollector {
    private final String service;
    private final Finding.Check check;
    private final List<Finding> found;

    FindingCollector(String service, Finding.Check check, List<Finding> found) {
        this.service = service;
        this.check = check;
        this.found = found;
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

    /** Runs a check. If the check itself fails, that is an error. */
    void attempt(BackgroundTasks.Step step) {
        String failed = "cannot check its " + Values.name(check) + ": ";
        try {
            step.run();
        } catch (IOException failure) {
            errorThatMayPass(failed + Errno.explain(failure));
        } catch (InvalidPathException | UncheckedIOException failure) {
            error(failed + failure.getMessage());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            errorThatMayPass(failed + "interrupted");
        }
    }

    private void add(Finding.Severity weight, String message) {
        found.add(new Finding(service, check, weight, message));
    }
}
