package dev.reeve.server.fleet.store;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.postgresql.PGConnection;

/** Listens for other servers' commits. The next poll of the store finds any that it misses. */
public final class CommitListener {
    private static final Duration RETRY_DELAY = Duration.ofSeconds(1);
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(15);

    private CommitListener() {}

    /** Listens until the process exits. Does nothing for SQLite, which has only one server. */
    public static void listen(StoreAddress address, Runnable onCommit) {
        if (address.isShared()) {
            Thread.ofPlatform().daemon().name("notifications").start(() -> keepListening(address, onCommit));
        }
    }

    private static void keepListening(StoreAddress address, Runnable onCommit) {
        while (true) {
            try (Connection connection = address.connect();
                    Statement statement = connection.createStatement()) {
                PGConnection notifications = connection.unwrap(PGConnection.class);
                while (true) {
                    statement.execute("LISTEN " + FleetStore.CHANNEL); // repeating this detects a dead connection
                    do {
                        onCommit.run();
                    } while (notifications.getNotifications((int) IDLE_TIMEOUT.toMillis()).length > 0);
                }
            } catch (SQLException reportedByMainConnection) {
                LockSupport.parkNanos(RETRY_DELAY.toNanos());
            }
        }
    }
}
