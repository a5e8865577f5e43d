package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.CommandContext;
import dev.reeve.api.ErrorReport;
import dev.reeve.api.TerminalText;
import dev.reeve.api.TextStyle;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problem;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Ansi;

/**
 * The caller's streams: results go to stdout, all else to stderr, and colour only to a terminal. Results and notes may
 * quote services, images and nodes, so they lose every control character but colours, tabs and newlines.
 */
final class Console {
    private static final int BUFFER_BYTES = 32 << 10;

    private final PrintStream out;
    private final PrintStream err;
    private final OutputStream rawOut;
    private final TextStyle outStyle;
    private final TextStyle errStyle;
    private final JsonOutput json = new JsonOutput(this::result);

    Console(CommandContext caller) {
        rawOut = new BufferedOutputStream(caller.out(), BUFFER_BYTES);
        out = new PrintStream(rawOut, false, UTF_8);
        err = new PrintStream(caller.err(), false, UTF_8);
        boolean colours = caller.environment().getOrDefault("NO_COLOR", "").isEmpty()
                && !"dumb".equals(caller.environment().get("TERM"));
        outStyle = new TextStyle(colours && caller.terminal().out());
        errStyle = new TextStyle(colours && caller.terminal().err());
    }

    TextStyle outStyle() {
        return outStyle;
    }

    TextStyle errStyle() {
        return errStyle;
    }

    Ansi ansi() {
        return outStyle.coloured() ? Ansi.ON : Ansi.OFF;
    }

    /** Unlike the other methods, this stream throws once the caller is gone, which ends a command such as logs -f. */
    OutputStream stream() {
        return rawOut;
    }

    void result(String line) {
        out.print(TerminalText.coloured(line) + "\n");
    }

    /** Sets the command's JSON result, which {@link #flush} prints. */
    void json(Object value) {
        json.setResult(value);
    }

    /** From now on, a failure is also printed as JSON. */
    void enableJsonErrors() {
        json.enableErrors();
    }

    /** Records why the command failed, for {@code --json}, and returns the exit code. It prints no text. */
    int fail(ErrorReport error) {
        json.setError(error);
        return error.code().exitCode();
    }

    int fail(ErrorCode code, String message) {
        return fail(new ErrorReport(code, message));
    }

    /** Returns the exit code for a daemon's status. {@code problem} is null unless it runs and is unhealthy. */
    int failUnlessHealthy(String daemon, boolean running, @Nullable String problem) {
        if (!running) {
            return fail(ErrorCode.NOT_RUNNING, "The " + daemon + " is not running.");
        }
        return problem == null ? 0 : fail(ErrorCode.UNHEALTHY, "The " + daemon + " is not healthy: " + problem);
    }

    void note(String line) {
        draw(TerminalText.coloured(line) + "\n");
    }

    /** Writes to stderr unfiltered, so untrusted text must already have passed through {@link TerminalText}. */
    void draw(String text) {
        out.flush();
        err.writeBytes(text.getBytes(UTF_8));
    }

    void warn(String message) {
        note(errStyle.paint(TextStyle.YELLOW, "warning:") + " " + message);
    }

    void error(String message) {
        note(errStyle.paint(TextStyle.RED, "error:") + " " + message);
    }

    void problems(List<Problem> problems) {
        for (Problem problem : problems) {
            String colour = problem.severity() == Problem.Severity.ERROR ? TextStyle.RED : TextStyle.YELLOW;
            String text = errStyle.paint(colour, Values.name(problem.severity()) + ":") + " " + problem.message();
            if (problem.position() != null) {
                text = errStyle.paint(TextStyle.BOLD, problem.position() + ":") + " " + text + "\n" + problem.excerpt();
            }
            note(text);
        }
    }

    void flush() {
        json.print();
        out.flush();
    }
}
