package dev.reeve.host.image;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Forwards Buildah's output, and keeps the lines that explain a failed build. */
final class BuildLog implements Consumer<String> {
    private static final int QUOTED_LINES = 3;
    private static final int MAX_STEP_LENGTH = 100;
    private static final int MAX_DETAIL_LENGTH = 400;
    private static final Pattern STEP = Pattern.compile("(?:\\[\\d+/\\d+] )?STEP \\d+(?:/\\d+)?: (.*)");
    private static final Pattern ERROR = Pattern.compile("(?:Error: |(?=error building at STEP ))(.*)");
    private static final Pattern AT_STEP = Pattern.compile("^(?:error )?building at STEP \".*?(?<!\\\\)\": ");
    private static final Pattern PROGRESS = Pattern.compile(
            "|--> .*|time=\".*|: exit status \\d+|(Getting image source|Copying (blob|config)|Writing manifest|Storing sig|Trying to pull|Resolving \").*");
    private static final Pattern GO_STRUCT = Pattern.compile(" &imagebuilder\\.Step\\{.*");

    /** Matches the remains of a colour code after {@link dev.reeve.base.linux.LineOutputStream} has cleaned it. */
    private static final Pattern COLOUR = Pattern.compile("(?:^| )\\[[0-9;]*m");

    private final Consumer<String> reader;
    private final Deque<String> printed = new ArrayDeque<>();
    private String step = "";
    private String error = "";

    BuildLog(Consumer<String> reader) {
        this.reader = reader;
    }

    @Override
    public synchronized void accept(String raw) {
        if (raw.contains("(UNHANDLED LOGLEVEL)")) {
            return;
        }
        String line = GO_STRUCT.matcher(raw).replaceFirst("");
        Matcher next = STEP.matcher(line);
        Matcher failure = ERROR.matcher(line);
        if (next.matches()) {
            step = next.group(1);
            error = "";
            printed.clear();
        } else if (!error.isEmpty() && line.startsWith("* ")) {
            error = shortened(error + " " + line, MAX_DETAIL_LENGTH * 2);
        } else if (!PROGRESS.matcher(line).matches()) {
            // Buildah's error comes last, so an earlier error line came from the step's command.
            if (!error.isEmpty()) {
                keep("Error: " + error);
            }
            error = failure.matches() ? failure.group(1) : "";
            if (error.isEmpty()) {
                keep(line);
            }
        }
        reader.accept(line);
    }

    private void keep(String line) {
        printed.add(COLOUR.matcher(line).replaceAll("").strip());
        if (printed.size() > QUOTED_LINES) {
            printed.remove();
        }
    }

    /** Describes the failure in one line: the step, Buildah's error, and the last output of a failed command. */
    synchronized String cause(int exitCode) {
        String reason = error.isEmpty()
                ? "Buildah exited with " + exitCode
                : AT_STEP.matcher(error).replaceFirst("").replaceFirst("^(error )?while running runtime: ", "");
        boolean quotes = !printed.isEmpty() && (error.isEmpty() || reason.matches("exit status \\d+|signal: .*"));
        return (step.isEmpty() ? "Buildah failed: " : "the step `" + shortened(step, MAX_STEP_LENGTH) + "` failed: ")
                + shortened(reason, MAX_DETAIL_LENGTH)
                + (quotes ? ", after: " + shortened(String.join(" | ", printed), MAX_DETAIL_LENGTH) : "");
    }

    /** Cuts the middle out of a long text, because Go puts the root cause last. */
    private static String shortened(String text, int limit) {
        return text.length() <= limit
                ? text
                : text.substring(0, limit / 2) + "…" + text.substring(text.length() - limit / 2);
    }
}
