package dev.reeve.cli;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.TerminalText;
import dev.reeve.api.TextStyle;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.ByteSize;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Shows downloads: as progress bars on a terminal, and elsewhere as periodic lines. */
final class DownloadView {
    private static final Duration BAR_PAUSE = Duration.ofMillis(100);
    private static final Duration LINE_PAUSE = Duration.ofSeconds(5);
    private static final int BAR_WIDTH = 20;

    private final Console console;
    private final boolean live;
    private final int columns;
    private final Map<String, String> bars = new LinkedHashMap<>();
    private final Map<String, Long> nextAt = new HashMap<>();
    private final Set<String> finished = new HashSet<>();
    private int drawn;

    DownloadView(Console console, boolean live, int columns) {
        this.console = console;
        this.live = live;
        this.columns = columns;
    }

    void received(String subject, long bytes, long total) {
        if (bytes == total) {
            bars.remove(subject);
            nextAt.remove(subject);
            if (finished.add(subject)) {
                note(subject + " downloaded, " + new ByteSize(bytes).formatRounded());
            }
        } else if (CurrentProcess.monotonicMillis() >= nextAt.getOrDefault(subject, Long.MIN_VALUE)) {
            nextAt.put(subject, CurrentProcess.monotonicMillis() + (live ? BAR_PAUSE : LINE_PAUSE).toMillis());
            finished.remove(subject);
            String amount = new ByteSize(bytes).formatRounded()
                    + (total < 0 ? "" : " of " + new ByteSize(total).formatRounded());
            if (live) {
                String line = bar(bytes, total) + amount + "  " + TerminalText.line(subject);
                bars.put(subject, line.substring(0, Math.clamp(columns - 1L, 0, line.length())));
                redraw("");
            } else {
                console.note(subject + " downloading, " + amount);
            }
        }
    }

    private static String bar(long bytes, long total) {
        int filled = total <= 0 ? 0 : (int) (BAR_WIDTH * bytes / total);
        return total <= 0 ? "" : "[" + TextStyle.pad("#".repeat(filled), BAR_WIDTH) + "] ";
    }

    void note(String line) {
        redraw(TerminalText.coloured(line) + "\n");
    }

    /** Prints {@code above}, and draws the bars again below it. */
    private void redraw(String above) {
        console.draw((drawn == 0 ? "" : "\033[" + drawn + "A\r\033[J")
                + above
                + bars.values().stream().map(bar -> bar + "\n").collect(joining()));
        drawn = bars.size();
    }
}
