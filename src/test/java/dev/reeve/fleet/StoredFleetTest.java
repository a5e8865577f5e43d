package dev.reeve.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.fleet.ledger.Draft;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.scheduler.Scheduler;
import dev.reeve.fleet.store.Backup;
import dev.reeve.fleet.store.FleetStore;
import dev.reeve.fleet.store.StoreAddress;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.State;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real server wrote the fixture, whose keys were taken out. It is never edited: a later format gets one of its own. */
class StoredFleetTest {
    @Test
    void aBackupOfTheFirstFormatOpensWholeAndTheSchedulerChangesNothing(@TempDir Path folder)
            throws IOException, SQLException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (InputStream text = getClass().getResourceAsStream("backup-1.json");
                OutputStream packing = new GZIPOutputStream(packed)) {
            text.transferTo(packing);
        }
        StoreAddress address = new StoreAddress(folder.resolve("fleet.db"), "");
        Backup.read(new ByteArrayInputStream(packed.toByteArray())).restoreTo(address, Ledger.OF_USED_FLEET, false);

        Ledger ledger = new Ledger();
        try (FleetStore store = FleetStore.open(address)) {
            FleetStore.Tail all = store.follow(FleetStore.Head.NONE);
            ledger.follow(all.head(), all.entries());
        }
        assertThat(ledger.damage()).isEmpty();
        ledger.unsettled().add("shop");
        Scheduler.settle(ledger, Hub.now());

        assertThat(ledger.draft().mark()).isEqualTo(Draft.Mark.START);
        assertThat(Sight.of(ledger, "shop").views())
                .map(InstanceView::state)
                .containsExactly(State.RUNNING, State.COMPLETED, State.RUNNING, State.RUNNING, State.RUNNING);
        assertThat(List.of(ledger.nodes.keys(""), ledger.volumes.keys(""), ledger.secrets.keys("")))
                .containsExactly(List.of("n1", "n2"), List.of("shop_data"), List.of("pw@1"));
    }
}
