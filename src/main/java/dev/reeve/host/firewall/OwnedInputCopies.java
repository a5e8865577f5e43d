package dev.reeve.host.firewall;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.nftables.TableOwner;
import dev.reeve.host.tool.HelperProcesses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Keeps each copy of a firewall's input rules in a table that a {@link TableOwner} owns. The rules that publish ports
 * survive a flush, so the rules that filter them must too. They seldom change, so each version gets a new owner.
 */
public final class OwnedInputCopies {
    private static final Logger LOG = LoggerFactory.getLogger(OwnedInputCopies.class);
    private static final String ROLE = "input-";
    private static final String LOADED = "loaded";

    /** A table made by {@link NftInputCopy}. It stays JSON, because nft cannot read all of its text listings back. */
    record Copy(String family, String script) {}

    private final NetworkNamespace host;
    private final HelperProcesses helpers;
    private final Path directory;
    private final String baseName;
    private final Set<Copy> refused = new HashSet<>();

    OwnedInputCopies(NetworkNamespace host, HelperProcesses helpers, String baseName) {
        this.host = host;
        this.helpers = helpers;
        this.directory = host.userNamespace().capabilities().home().state().resolve("helpers");
        this.baseName = baseName;
    }

    public static boolean isHelper(String name) {
        return name.startsWith(ROLE);
    }

    /** Keeps these copies, and removes any others. */
    void reconcile(Collection<Copy> copies) throws IOException, InterruptedException {
        refused.retainAll(copies);
        Set<String> wanted = new HashSet<>();
        for (Copy copy : copies) {
            try {
                if (!refused.contains(copy)) {
                    wanted.add(startOwner(copy));
                }
            } catch (IOException failure) {
                refused.add(copy);
                LOG.warn("a flush of nftables would open published ports: {}", Errno.explain(failure));
            }
        }
        helpers.stopIf(name -> isHelper(name) && !wanted.contains(name));
    }

    /** Starts an owner unless one has this copy, and returns its name. Names are reused, since each has a log. */
    private String startOwner(Copy copy) throws IOException, InterruptedException {
        String table = baseName + "-" + ROLE + TableOwner.checksum(copy.script());
        for (String running : helpers.names()) {
            if (isHelper(running) && helpers.isCurrent(owner(running, copy, table))) {
                return running;
            }
        }
        String name = IntStream.iterate(0, number -> number + 1)
                .mapToObj(number -> ROLE + number)
                .filter(free -> !helpers.isRunning(free))
                .findFirst()
                .orElseThrow();
        String creation = "add table " + copy.family() + " " + table + " { flags owner; }\n";
        host.tool("nft", "--check", "--file", "-").run(creation); // an interactive nft ignores errors
        Directories.createPrivate(directory);
        Files.writeString(new TableOwner(directory, name).rulesFile(), creation + copyCommand(copy, table) + "\n");
        helpers.ensureRunning(owner(name, copy, table));
        return name;
    }

    /** Returns an {@code nft --json} line that fills the table, and then adds the empty chain {@link #LOADED}. */
    private static String copyCommand(Copy copy, String table) {
        List<Object> commands = new ArrayList<>();
        for (JsonNode command : Json.read(copy.script(), JsonNode.class).path("nftables")) {
            if (command.has("add") && !command.path("add").has("table")) {
                command.path("add").forEach(object -> ((ObjectNode) object).put("table", table));
                commands.add(command);
            }
        }
        commands.add(Map.of("add", Map.of("chain", Map.of("family", copy.family(), "table", table, "name", LOADED))));
        return Json.write(Map.of("nftables", commands));
    }

    private HelperProcesses.Helper owner(String name, Copy copy, String table) throws IOException {
        return new TableOwner(directory, name).forJson(host, table, _ -> host.hasChain(copy.family(), table, LOADED));
    }
}
