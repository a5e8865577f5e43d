package dev.reeve.agent.store;

import dev.reeve.base.linux.RandomHex;
import dev.reeve.base.sql.Database;
import java.sql.SQLException;
import java.util.Optional;

/**
 * Identifies a store and counts its changes of intent. Each such change updates the stamp in its transaction.
 *
 * @param id a random value that all copies of the store share
 */
record StoreStamp(String id, long serial) {
    static StoreStamp first() {
        return new StoreStamp(RandomHex.id(Long.BYTES), 0);
    }

    /** Reads a store's stamp. Stores of format 5 have none. */
    static Optional<StoreStamp> in(Database database) throws SQLException {
        return database.query("SELECT value FROM facts WHERE name = 'stamp'", row -> row.getString(1)).stream()
                .filter(text -> text.matches("\\w+ \\d{1,18}"))
                .map(text -> text.split(" ", 2))
                .map(fields -> new StoreStamp(fields[0], Long.parseLong(fields[1])))
                .findFirst();
    }

    void writeTo(Database database) throws SQLException {
        database.update("REPLACE INTO facts VALUES ('stamp', ?)", id + " " + serial);
    }

    StoreStamp next() {
        return new StoreStamp(id, serial + 1);
    }

    /** Whether a store with this stamp contains every change of a store with the other stamp. */
    boolean covers(StoreStamp other) {
        return id.equals(other.id) && serial >= other.serial;
    }
}
