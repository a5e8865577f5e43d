package dev.reeve.cli;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.TerminalText;
import dev.reeve.base.json.Json;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/**
 * Holds a command's JSON result until the command ends. If the command fails, the error and the result are printed as
 * one object, so that stdout is always a single JSON document.
 */
final class JsonOutput {
    private final Consumer<String> lines;
    private boolean errorsEnabled;
    private boolean errorPrinted;
    private @Nullable String result;
    private @Nullable ErrorReport error;

    JsonOutput(Consumer<String> lines) {
        this.lines = lines;
    }

    synchronized void enableErrors() {
        errorsEnabled = true;
    }

    /** Prints the previous result first, for a command that streams several. */
    synchronized void setResult(Object value) {
        if (result != null) {
            print();
        }
        result = Json.write(value);
    }

    /** The first error wins, because later ones are its consequences. */
    synchronized void setError(ErrorReport report) {
        if (errorsEnabled && error == null) {
            error = report;
        }
    }

    /** Nothing is printed after an error. */
    synchronized void print() {
        String line = error == null ? result : merged(error);
        if (line != null && !errorPrinted) {
            lines.accept(TerminalText.json(line));
        }
        result = null;
        errorPrinted = error != null;
    }

    private String merged(ErrorReport report) {
        ObjectNode object = Json.tree(report).asObject();
        return Json.write(result == null ? object : object.setAll(Json.read(result, ObjectNode.class)));
    }
}
