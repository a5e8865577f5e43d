package dev.reeve.server.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.PendingWrites;
import dev.reeve.server.fleet.scheduler.Scheduler;
import dev.reeve.server.fleet.store.FleetBackup;
import dev.reeve.server.fleet.store.FleetStore;
import dev.reeve.server.fleet.store.StoreAddress;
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
    void aBackupOfTheFirstFormatOpensWholeAndTheSchedulerChangesNothing(@TempDir Path directory)
            throws IOException, SQLException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (InputStream text = getClass().getResourceAsStream("backup-1.json");
                OutputStream packing = new GZIPOutputStream(packed)) {
            text.transferTo(packing);
        }
        StoreAddress address = new StoreAddress(directory.resolve("fleet.db"), "");
        FleetBackup.read(new ByteArrayInputStream(packed.toByteArray()))
                .restoreTo(address, Ledger.USER_DATA_KINDS, false);

        Ledger ledger = new Ledger();
        try (FleetStore store = FleetStore.open(address)) {
            FleetStore.Tail all = store.follow(FleetStore.Head.NONE);
            ledger.follow(all.head(), all.entries());
        }
        assertThat(ledger.damage()).isEmpty();
        ledger.dirtyProjects().add("shop");
        Scheduler.schedule(ledger, LedgerLoop.now());

        assertThat(ledger.pendingWrites().mark()).isEqualTo(PendingWrites.Mark.START);
        assertThat(ProjectView.of(ledger, "shop").views())
                .map(InstanceView::state)
                .containsExactly(
                        InstanceState.RUNNING,
                        InstanceState.COMPLETED,
                        InstanceState.RUNNING,
                        InstanceState.RUNNING,
                        InstanceState.RUNNING);
        assertThat(List.of(ledger.nodes.keys(""), ledger.volumes.keys(""), ledger.secrets.keys("")))
                .containsExactly(List.of("n1", "n2"), List.of("shop_data"), List.of("pw@1"));
    }
}
