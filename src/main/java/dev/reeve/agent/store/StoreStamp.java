package dev.reeve.agent.store;

import dev.reeve.base.sql.Database;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Says which store this is, and how many changes of intent it has had. It is written in the transaction of each.
 *
 * @param id random, and the same in every copy
 */
record StoreStamp(String id, long serial) {
    static StoreStamp first() {
        return new StoreStamp(
                HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()), 0);
    }

    /** Empty for a store of a build that kept none. */
    static Optional<StoreStamp> in(Database database) throws SQLException {
        return database.query("SELECT value FROM facts WHERE name = 'stamp'", row -> row.getString(1)).stream()
                .filter(text -> text.matches("\\w+ \\d{1,18}"))
                .map(text -> text.split(" ", 2))
                .map(words -> new StoreStamp(words[0], Long.parseLong(words[1])))
                .findFirst();
    }

    void writeTo(Database database) throws SQLException {
        database.update("REPLACE INTO facts VALUES ('stamp', ?)", id + " " + serial);
    }

    StoreStamp next() {
        return new StoreStamp(id, serial + 1);
    }

    /** Whether a store with this stamp has all that one with the other had. */
    boolean covers(StoreStamp other) {
        return id.equals(other.id) && serial >= other.serial;
    }
}
