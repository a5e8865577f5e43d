package dev.reeve.server.fleet.store;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.postgresql.PGConnection;

/** Hears of other servers' commits. One that is missed is found by the next look at the store, a moment later. */
public final class CommitListener {
    private static final Duration PAUSE = Duration.ofSeconds(1);
    private static final Duration QUIET = Duration.ofSeconds(15);

    private CommitListener() {}

    /** For as long as this process lives. SQLite has none to give. */
    public static void listen(StoreAddress address, Runnable heard) {
        if (address.isShared()) {
            Thread.ofPlatform().daemon().name("notifications").start(() -> keepListening(address, heard));
        }
    }

    private static void keepListening(StoreAddress address, Runnable heard) {
        while (true) {
            try (Connection connection = address.connect();
                    Statement statement = connection.createStatement()) {
                while (true) {
                    statement.execute("LISTEN " + FleetStore.CHANNEL); // again, it finds a connection that has died
                    do {
                        heard.run();
                    } while (connection.unwrap(PGConnection.class).getNotifications((int) QUIET.toMillis()).length > 0);
                }
            } catch (SQLException toldByTheServersOwnConnection) {
                LockSupport.parkNanos(PAUSE.toNanos());
            }
        }
    }
}
