package dev.reeve.host.tool;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.linux.LineOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.function.Consumer;

/** Keeps a host tool running that prints events, such as {@code nft monitor}. */
public final class MonitorProcess {
    private static final Duration RESTART_DELAY = Duration.ofSeconds(5);

    private MonitorProcess() {}

    /** Starts the tool after {@code delay}, and restarts it whenever it exits. Interrupt the returned thread to stop. */
    public static Thread start(Duration delay, BackgroundTasks.Work<HostTool> tool, Consumer<String> listener) {
        return Thread.startVirtualThread(Threads.untilInterrupted(() -> {
            Thread.sleep(delay);
            while (true) {
                try {
                    OutputStream lines = new LineOutputStream(listener);
                    tool.run().run(InputStream.nullInputStream(), lines, OutputStream.nullOutputStream());
                } catch (IOException reportedElsewhere) {
                    // The caller's periodic reconciliation uses the same tool, and raises the alert.
                }
                Thread.sleep(RESTART_DELAY);
            }
        }));
    }
}
