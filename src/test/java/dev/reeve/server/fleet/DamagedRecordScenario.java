package dev.reeve.server.fleet;

import static dev.reeve.server.fleet.Administrator.servicesOn;
import static dev.reeve.testing.TestMachine.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.api.Event;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.testing.CommandRun;
import dev.reeve.testing.TestMachine;
import java.io.IOException;
import java.sql.SQLException;

/** Checks, on either store, that a damaged record stops nothing on its node and blocks no other project. */
public final class DamagedRecordScenario {
    private DamagedRecordScenario() {}

    /** {@code node} must be connected, and have the name {@code one}. */
    public static void run(TestMachine<?> machine, Administrator admin, SimulatedNode node, StoreAddress store)
            throws IOException, InterruptedException, SQLException {
        admin.up("shop", servicesOn("one", "a", "b"));
        Administrator.overwrite(store, "allocation", "shop/a/1/one", "{");

        assertThat(admin.up("blog", servicesOn("one", "c")).ok()).isTrue();
        node.rewind(LinkMessage.Cursor.NONE);
        node.connect(admin.server());
        assertThat(admin.up("blog", servicesOn("one", "c", "d")).ok()).isTrue();
        eventually(() -> assertThat(node.running()).containsExactly("blog.c.1", "blog.d.1", "shop.a.1", "shop.b.1"));

        String fleet = " --server " + admin.server();
        CommandRun status = machine.reeve("status --all" + fleet);
        assertThat(status.out()).containsPattern("blog.*running").containsPattern("shop.*unknown");
        assertThat(status.err())
                .contains("shop cannot be scheduled", "'shop/a/1/one' is damaged", "reeve down -p shop");
        assertThat(admin.events()).map(Event::message).anyMatch(message -> message.contains("is damaged"));
        assertThatThrownBy(() -> admin.up("shop", servicesOn("one", "a"))).hasMessageContaining("is damaged");

        machine.reeve("down -p shop" + fleet);
        eventually(() -> assertThat(node.running()).containsExactly("blog.c.1", "blog.d.1"));
        assertThat(admin.up("shop", servicesOn("one", "a")).ok()).isTrue();
        assertThat(machine.reeve("status --all" + fleet).err()).doesNotContain("damaged");
    }
}
