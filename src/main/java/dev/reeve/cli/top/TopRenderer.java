package dev.reeve.cli.top;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.api.LogRecord;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.TerminalText;
import dev.reeve.api.TextStyle;
import dev.reeve.api.logs.LogLevel;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Health;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Renders the model as one frame of text. */
final class TopRenderer {
    private static final String REVERSED = "7";
    private static final int MAX_ALERTS = 3;
    private static final int MAX_NAME_WIDTH = 40;

    /** Format characters have no width, or reverse the text direction. */
    private static final Pattern FORMATTING = Pattern.compile("\\p{Cf}");

    private final TextStyle style;
    private final @Nullable String project;
    private final boolean fleet;
    private int firstRow;

    TopRenderer(TextStyle style, @Nullable String project, boolean fleet) {
        this.style = style;
        this.project = project;
        this.fleet = fleet;
    }

    /** A size of 0 is unknown. */
    String draw(TopModel model, List<LogTail.Line> log, String prompt, int columns, int rows) {
        int width = columns > 0 ? columns : Invocation.Size.DEFAULT.columns();
        int height = rows > 0 ? rows : Invocation.Size.DEFAULT.rows();
        List<String> lines = new ArrayList<>();
        lines.add(style.paint(TextStyle.BOLD, fit(summary(model), width)));
        model.alerts().stream()
                .limit(MAX_ALERTS)
                .forEach(alert -> lines.add(style.paint(TextStyle.RED, fit(alert, width))));
        lines.addAll(table(model, width, Math.max(1, (height - lines.size() - 3) * 3 / 5)));
        String title =
                model.selected().map(service -> "-- " + name(service) + " ").orElse("");
        lines.add(style.paint(TextStyle.DIM, fit(title + "-".repeat(width), width)));
        int room = Math.max(0, height - lines.size() - 1);
        for (LogTail.Line line : log.subList(Math.max(0, log.size() - room), log.size())) {
            lines.add(style.paint(colourOf(line.level()), fit(line.text(), width)));
        }
        StringBuilder frame = new StringBuilder();
        for (int row = 1; row <= height; row++) {
            String line = row == height
                    ? style.paint(TextStyle.BOLD, fit(prompt, width))
                    : row <= lines.size() ? lines.get(row - 1) : "";
            frame.append("\033[").append(row).append("H\033[2K").append(line);
        }
        return frame.toString();
    }

    private String summary(TopModel model) {
        String summary = ServiceStatus.countStates(model.rows().stream().map(row -> row.status()), "no services");
        return requireNonNullElse(project, "All projects") + ": " + summary + "   by " + Values.name(model.sorting())
                + (model.filter().isEmpty() ? "" : ", matching " + Values.quote(model.filter()));
    }

    /** Scrolls only as far as needed to show the selected row. */
    private List<String> table(TopModel model, int width, int room) {
        List<TopModel.Row> rows = model.rows();
        int selected = model.position();
        firstRow = Math.clamp(Math.min(firstRow, rows.size() - room), Math.max(0, selected - room + 1), selected);
        int longest =
                rows.stream().mapToInt(row -> name(row.status()).length()).max().orElse(0);
        int nameWidth = Math.clamp(longest, "SERVICE".length(), MAX_NAME_WIDTH);
        String format = "%s %-" + nameWidth + "." + nameWidth + "s  %-11s  %-9s  %6s  %8s  %7s  %8s  %s";
        List<String> lines = new ArrayList<>();
        String heading =
                format.formatted(" ", "SERVICE", "STATE", "HEALTH", "CPU", "MEMORY", "UPTIME", "RESTARTS", "DETAIL");
        lines.add(style.paint(TextStyle.BOLD, fit(heading, width)));
        for (int index = firstRow; index < Math.min(rows.size(), firstRow + room); index++) {
            ServiceStatus service = rows.get(index).status();
            String line = fit(describe(format, index == selected ? ">" : " ", rows.get(index)), width);
            String colour = service.health() == Health.UNHEALTHY ? TextStyle.RED : TextStyle.of(service.state());
            lines.add(
                    index == selected ? style.paint(REVERSED, TextStyle.pad(line, width)) : style.paint(colour, line));
        }
        return lines;
    }

    private String describe(String format, String marker, TopModel.Row row) {
        ServiceStatus service = row.status();
        return format.formatted(
                marker,
                name(service),
                Values.name(service.state()),
                service.health() == Health.NONE ? "-" : Values.name(service.health()),
                row.load() == null ? "-" : String.format(Locale.ROOT, "%.1f%%", row.load() * 100),
                service.memoryBytes() == null ? "-" : new ByteSize(service.memoryBytes()).formatRounded(),
                service.uptimeSeconds() == null
                        ? "-"
                        : Durations.formatRounded(Duration.ofSeconds(service.uptimeSeconds())),
                service.restarts(),
                (fleet && service.node() != null ? "on " + service.node() + "  " : "") + service.detail());
    }

    private String name(ServiceStatus service) {
        return (project == null ? service.project() + "/" : "") + LogRecord.label(service.id());
    }

    private static String colourOf(LogLevel level) {
        return switch (level) {
            case ERROR -> TextStyle.RED;
            case WARN -> TextStyle.YELLOW;
            case DEBUG -> TextStyle.DIM;
            case INFO, UNKNOWN -> TextStyle.PLAIN;
        };
    }

    private static String fit(String text, int width) {
        String safe = FORMATTING
                .matcher(TerminalText.line(text).replace("\t", "    "))
                .replaceAll("");
        return safe.substring(0, safe.offsetByCodePoints(0, Math.min(width, safe.codePointCount(0, safe.length()))));
    }
}
