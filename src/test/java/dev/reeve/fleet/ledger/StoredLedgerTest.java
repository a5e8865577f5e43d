package dev.reeve.fleet.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.fleet.store.Backup;
import dev.reeve.fleet.store.Entry;
import dev.reeve.fleet.store.FleetStore;
import dev.reeve.fleet.store.StoreAddress;
import dev.reeve.json.Json;
import dev.reeve.sql.Database;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The fixture has the first format's tables and one record of each kind. It is never edited: a later format gets one of its own. */
class StoredLedgerTest {
    @Test
    void aStoreOfTheFirstFormatOpensAndEveryKindOfRecordLosesNothing(@TempDir Path folder)
            throws IOException, SQLException, IllegalAccessException {
        StoreAddress address = new StoreAddress(folder.resolve("fleet.db"), "");
        try (Database database = Database.ofSqlite(address.file())) {
            database.script(Files.readString(Path.of("src/test/resources/dev/reeve/fleet/ledger/store-1.sql")));
            database.script(Files.readString(Path.of("src/test/resources/dev/reeve/fleet/ledger/owners-1.sql")));
        }

        Backup all = Backup.of(address, Map.of());
        Ledger ledger = new Ledger();
        ledger.follow(new FleetStore.Head("", all.seq(), 0), all.records());

        List<Entry> rewritten = new ArrayList<>();
        for (Field field : Ledger.class.getFields()) {
            if (field.get(ledger) instanceof Table<?> table) {
                assertThat(table.keys("")).as(field.getName()).hasSize(1);
                rewritten.add(table.entry(table.keys("").getFirst()));
            }
        }
        assertThat(meanings(rewritten)).containsExactlyInAnyOrderElementsOf(meanings(all.records()));
        assertThat(List.of(all.events(), all.audit())).allMatch(lines -> lines.size() == 1);
    }

    private static List<JsonNode> meanings(List<Entry> entries) {
        return entries.stream()
                .map(entry -> Json.read(entry.value(), JsonNode.class))
                .toList();
    }
}
