package dev.reeve.agent.store;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.sql.Database;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.planning.OutdatedGoals;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import tools.jackson.core.JacksonException;

/** Checks whether an agent can start on a store. It changes nothing, so it is safe while another agent is running. */
public record StoreInspection(StoreFiles files, RunRecords runs) {
    /** Reads the machine's run records, which is slow if there are many. */
    public interface RunRecords {
        List<FoundRun> read() throws IOException;
    }

    /**
     * Throws {@link UnusableStoreException} for a fault that a repair can fix, and a plain {@link IOException} for an
     * unsupported format.
     *
     * @param rows whether to parse the rows too; a starting agent parses them anyway
     */
    public void check(boolean rows) throws IOException {
        // Read the stamp file first, because a running agent updates the store before the stamp file.
        Optional<StampFile> last = StampFile.read(files);
        // SQLite would treat an empty file as a new database, and delete its write-ahead log.
        if (Files.notExists(files.store()) || Files.size(files.store()) == 0) {
            expectFirstStart(Files.notExists(files.store()) ? "is missing" : "is empty");
            return;
        }
        if (!Files.isRegularFile(files.store())) {
            throw unusable("is not a file");
        }
        try (Database database = Database.readOnlySqlite(files.store())) {
            database.script("PRAGMA busy_timeout = 2000");
            int version = AgentStore.version(database);
            AgentStore.refuseUnsupported(files.store(), version);
            if (version <= 0) {
                expectFirstStart("is empty");
                return;
            }
            String damage = damageIn(database);
            if (!damage.isEmpty()) {
                throw unusable("is damaged: " + damage);
            }
            expectCurrent(database, last);
            if (rows) {
                AgentStore.parseRows(files.store(), database);
            }
        } catch (SQLException | JacksonException failure) {
            throw AgentStore.failed("open", files.store(), failure);
        }
    }

    /** Returns the first problem that SQLite's integrity check finds, or an empty string. */
    static String damageIn(Database database) throws SQLException {
        String verdict =
                database.query("PRAGMA quick_check(1)", row -> row.getString(1)).getFirst();
        return verdict.equals("ok") ? "" : verdict.lines().toList().getLast();
    }

    private void expectFirstStart(String fault) throws IOException {
        if (Files.exists(files.stamp())
                || Files.exists(files.copy())
                || !runs.read().isEmpty()) {
            throw unusable(fault + ", but an agent has used a store there before");
        }
    }

    /** Throws if the store is outdated. Without a stamp file, as after an upgrade, it checks the run records. */
    private void expectCurrent(Database database, Optional<StampFile> last) throws IOException, SQLException {
        Optional<StoreStamp> own = StoreStamp.in(database);
        if (last.isPresent()) {
            StoreStamp expected = last.get().expectedIn(CurrentProcess.bootId());
            if (own.isPresent() && !own.get().id().equals(expected.id())) {
                throw unusable("is not the store that the last agent used");
            }
            if (own.isPresent() && own.get().covers(expected)) {
                return;
            }
        } else if (!OutdatedGoals.areBehind(AgentStore.goals(database), runs.read())) {
            return;
        }
        throw unusable("lacks the latest changes: it is an older copy, or "
                + files.wal().getFileName() + " was lost");
    }

    private UnusableStoreException unusable(String fault) {
        return new UnusableStoreException(files.store() + " " + fault, null);
    }
}
