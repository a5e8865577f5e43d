package dev.reeve.server.http;

import dev.reeve.base.linux.CurrentProcess;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.eclipse.jetty.io.Connection;

/**
 * The connections that have not yet made a whole request with a valid token. Each has a few seconds for that, however it
 * trickles, and when there are too many the oldest goes. So strangers cannot keep a health check out.
 */
final class PreAuthLimiter implements Connection.Listener {
    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final int MAX_WAITING = 512;

    /** The oldest first. */
    private final SequencedMap<Connection, Long> since = new LinkedHashMap<>();

    @Override
    public void onOpened(Connection connection) {
        enter(connection);
    }

    @Override
    public void onClosed(Connection connection) {
        leave(connection);
    }

    void enter(Connection connection) {
        Connection oldest;
        synchronized (this) {
            since.putLast(connection, CurrentProcess.monotonicMillis());
            oldest = since.size() > MAX_WAITING ? since.pollFirstEntry().getKey() : null;
        }
        if (oldest != null) {
            drop(oldest);
        }
    }

    synchronized void leave(Connection connection) {
        since.remove(connection);
    }

    void dropOverdue() {
        List<Connection> overdue;
        synchronized (this) {
            long deadline = CurrentProcess.monotonicMillis() - PATIENCE.toMillis();
            overdue = since.entrySet().stream()
                    .takeWhile(entry -> entry.getValue() < deadline)
                    .map(Map.Entry::getKey)
                    .toList();
            overdue.forEach(since::remove);
        }
        overdue.forEach(PreAuthLimiter::drop);
    }

    private static void drop(Connection connection) {
        connection.getEndPoint().close();
    }
}
