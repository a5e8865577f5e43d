package dev.reeve.host.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.host.tool.HelperProcesses;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * Keeps the agent's rules in two tables, either of which is enough. The plain one needs no process, and the {@linkplain
 * OwnedTable owned copy} outlasts a flush.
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

    Optional<String> trouble() {
        return copy.trouble()
                .map(why -> "their rules would not outlast a flush of nftables, which takes Linux 5.12 and an nft with"
                        + " --interactive (" + why + ")");
    }

    boolean areKnown() {
        return loaded != null;
    }

    /** Makes the next {@link #set} load the plain table even if its chains are the same. */
    void invalidate() {
        loaded = null;
    }

    /** For when the namespace has gone, and the tables with it. */
    void abandon() throws IOException {
        loaded = null;
        copy.end();
    }

    /** Each table is replaced in one transaction. Without chains, neither is left. */
    void set(NetworkNamespace namespace, String chains) throws IOException, InterruptedException {
        BackgroundTasks.Step keepCopy = () -> {
            if (chains.isEmpty()) {
                copy.end();
            } else {
                copy.keep(namespace, chains);
                copy.endIfOutdated(); // old rules would overrule the new ones
            }
        };
        if (chains.equals(loaded)) {
            keepCopy.run();
            return;
        }
        loaded = null;
        String name = "table ip " + table;
        String script = name + "\ndelete " + name + "\n" + (chains.isEmpty() ? "" : name + " {\n" + chains + "}\n");
        BackgroundTasks.together(
                keepCopy, () -> namespace.tool("nft", "--file", "-").run(script));
        loaded = chains;
    }

    /** Whether the plain table has its rules. One that was flushed still has its chains. Any thread may ask. */
    boolean isIntact(NetworkNamespace namespace) throws IOException, InterruptedException {
        ByteArrayOutputStream rules = new ByteArrayOutputStream();
        namespace
                .tool("nft", "list", "table", "ip", table)
                .run(InputStream.nullInputStream(), rules, OutputStream.nullOutputStream());
        return rules.toString(UTF_8).contains(" drop");
    }

    /** Whether a table of another agent's has this chain. */
    boolean anotherAgentHas(NetworkNamespace namespace, String chain) throws IOException, InterruptedException {
        return Json.read(namespace.tool("nft", "--json", "list", "chains", "ip").run(), JsonNode.class)
                .path("nftables")
                .valueStream()
                .map(entry -> entry.path("chain"))
                .anyMatch(found -> found.path("name").asString("").equals(chain)
                        && !found.path("table").asString("").startsWith(table));
    }
}
