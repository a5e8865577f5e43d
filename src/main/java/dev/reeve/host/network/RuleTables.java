package dev.reeve.host.network;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.nftables.NftTableBuilder;
import dev.reeve.host.nftables.OwnedTable;
import dev.reeve.host.tool.HelperProcesses;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the agent's rules in two tables, either of which is enough. The plain table needs no process, and the
 * {@linkplain OwnedTable owned copy} survives a flush.
 */
final class RuleTables {
    private final String table;
    private final OwnedTable copy;

    /** The chains of the plain table; null if they are unknown. */
    private @Nullable String loaded;

    RuleTables(HelperProcesses helpers, Path directory, String table) {
        this.table = table;
        this.copy = new OwnedTable(helpers, directory, "ip", table, "copy");
    }

    boolean isHelper(String name) {
        return copy.isHelper(name);
    }

    Optional<String> failure() {
        String effect = "their rules would not survive a flush of nftables";
        return copy.failure()
                .map(why -> effect + ", since that needs Linux 5.12 and an nft with --interactive (" + why + ")");
    }

    boolean areKnown() {
        return loaded != null;
    }

    /** Makes the next {@link #set} load the plain table even if its chains are the same. */
    void invalidate() {
        loaded = null;
    }

    /** Forgets the tables after their namespace has gone. */
    void abandon() throws IOException {
        loaded = null;
        copy.remove();
    }

    /** Replaces each table in one transaction. If {@code chains} is empty, it removes both. */
    void set(NetworkNamespace namespace, String chains) throws IOException, InterruptedException {
        BackgroundTasks.Step updateCopy = () -> {
            if (chains.isEmpty()) {
                copy.remove();
            } else {
                copy.reconcile(namespace, chains);
                copy.removeIfOutdated(); // the old rules would override the new ones
            }
        };
        if (chains.equals(loaded)) {
            updateCopy.run();
            return;
        }
        loaded = null;
        String script = NftTableBuilder.replacement("ip", table, chains);
        BackgroundTasks.runConcurrently(
                updateCopy, () -> namespace.tool("nft", "--file", "-").run(script));
        loaded = chains;
    }

    /** Returns true if the plain table has its rules. A flushed table still has its chains. Thread-safe. */
    boolean isIntact(NetworkNamespace namespace) throws IOException, InterruptedException {
        return namespace.tryTool("nft", "list", "table", "ip", table).orElse("").contains(" drop");
    }

    /** Returns true if another agent's table has this chain. */
    boolean anotherAgentHas(NetworkNamespace namespace, String chain) throws IOException, InterruptedException {
        return namespace.nftJson("list", "chains", "ip").stream()
                .map(entry -> entry.path("chain"))
                .anyMatch(found -> found.path("name").asString("").equals(chain)
                        && !found.path("table").asString("").startsWith(table));
    }
}
