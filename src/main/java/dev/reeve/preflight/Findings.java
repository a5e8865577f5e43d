package dev.reeve.preflight;

import dev.reeve.linux.Errno;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.util.List;

/** Gathers what the checks find about one service. */
final class Findings {
    private final String service;
    private final Finding.Check check;
    private final List<Finding> found;

    Findings(String service, Finding.Check check, List<Finding> found) {
        this.service = service;
        this.check = check;
        this.found = found;
    }

    void error(String message) {
        add(Finding.Weight.ERROR, message);
    }

    void errorThatMayPass(String message) {
        add(Finding.Weight.ERROR_THAT_MAY_PASS, message);
    }

    void warning(String message) {
        add(Finding.Weight.WARNING, message);
    }

    /** A check that cannot be made has not been passed. */
    void attempt(Tasks.Step step) {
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

    private void add(Finding.Weight weight, String message) {
        found.add(new Finding(service, check, weight, message));
    }
}
