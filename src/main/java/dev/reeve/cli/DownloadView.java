package dev.reeve.cli;

import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.ByteSize;
import java.time.Duration;

/** Shows a download: as a bar on a terminal, and elsewhere as a line now and then. */
final class DownloadView {
    private static final Duration BAR_PAUSE = Duration.ofMillis(100);
    private static final Duration LINE_PAUSE = Duration.ofSeconds(5);
    private static final int BAR_WIDTH = 20;

    private final Console console;
    private final boolean live;
    private final int columns;
    private long nextAt = Long.MIN_VALUE;
    private boolean barShown;
    private String finished = "";

    DownloadView(Console console, boolean live, int columns) {
        this.console = console;
        this.live = live;
        this.columns = columns;
    }

    void received(String service, String file, long bytes, long total) {
        String subject = service + ": " + file;
        if (bytes == total) {
            if (!finished.equals(subject)) {
                note(subject + " downloaded, " + new ByteSize(bytes).roughly());
            }
            finished = subject;
            nextAt = Long.MIN_VALUE;
        } else if (Self.monotonicMillis() >= nextAt) {
            nextAt = Self.monotonicMillis() + (live ? BAR_PAUSE : LINE_PAUSE).toMillis();
            finished = "";
            String amount = new ByteSize(bytes).roughly() + (total < 0 ? "" : " of " + new ByteSize(total).roughly());
            if (live) {
                String line = bar(bytes, total) + amount + "  " + subject;
                console.draw("\r\033[K" + line.substring(0, Math.clamp(columns - 1L, 0, line.length())));
                barShown = true;
            } else {
                console.note(subject + " downloading, " + amount);
            }
        }
    }

    private static String bar(long bytes, long total) {
        int filled = total <= 0 ? 0 : (int) (BAR_WIDTH * bytes / total);
        return total <= 0 ? "" : "[" + Style.pad("#".repeat(filled), BAR_WIDTH) + "] ";
    }

    void note(String line) {
        console.note((barShown ? "\r\033[K" : "") + line);
        barShown = false;
    }
}
