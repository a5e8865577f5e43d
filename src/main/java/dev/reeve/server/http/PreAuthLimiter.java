package dev.reeve.server.http;

import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.linux.CurrentProcess;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.eclipse.jetty.io.Connection;

/**
 * Tracks the connections that have not yet sent a complete request with a valid token. Each gets a few seconds in total,
 * and the oldest is dropped when there are too many. So unauthenticated clients cannot block a health check.
 */
final class PreAuthLimiter implements Connection.Listener {
    private static final Duration TIME_LIMIT = Duration.ofSeconds(5);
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

    /** Lifts the time limit, once the request has been read and has presented a token. */
    void admit(HttpExchange exchange) {
        leave(exchange.peer().connection());
    }

    private synchronized void leave(Connection connection) {
        since.remove(connection);
    }

    void dropOverdue() {
        List<Connection> overdue;
        synchronized (this) {
            long deadline = CurrentProcess.monotonicMillis() - TIME_LIMIT.toMillis();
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
