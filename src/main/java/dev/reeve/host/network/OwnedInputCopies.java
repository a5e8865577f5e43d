package dev.reeve.host.network;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.firewall.InputCopyOwner;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds each copy of a firewall's input rules in a table that an idle {@code nft} owns, as an {@link OwnedTable} does. The
 * rules that publish ports outlast a flush, so those that close them must. They seldom change, so each version has an
 * owner of its own.
 */
final class OwnedInputCopies implements InputCopyOwner {
    private static final Logger LOG = LoggerFactory.getLogger(OwnedInputCopies.class);
    private static final String ROLE = "input-";
    private static final String LOADED = "loaded";

    /** Its input never ends, since it holds the pipe's other end itself. The rules may not fit into the pipe. */
    private static final String OWNER =
            "rm -f \"$1\" && mkfifo -m 600 \"$1\" && exec 3<>\"$1\" 4<\"$2\" && rm \"$1\" \"$2\""
                    + " && (cat <&4 >&3 &) && exec \"$0\" --json --interactive <&3";

    private final NetworkNamespace host;
    private final HelperProcesses helpers;
    private final Path directory;
    private final String baseName;
    private final Set<Copy> refused = new HashSet<>();

    OwnedInputCopies(UserNamespace userNamespace, HelperProcesses helpers, String baseName) {
        this.host = NetworkNamespace.ofHost(userNamespace);
        this.helpers = helpers;
        this.directory = userNamespace.facilities().home().state().resolve("helpers");
        this.baseName = baseName;
    }

    static boolean isHelper(String name) {
        return name.startsWith(ROLE);
    }

    @Override
    public void keep(Collection<Copy> copies) throws IOException, InterruptedException {
        refused.retainAll(copies);
        Set<String> wanted = new HashSet<>();
        for (Copy copy : copies) {
            try {
                if (!refused.contains(copy)) {
                    wanted.add(keep(copy));
                }
            } catch (IOException failure) {
                refused.add(copy);
                LOG.warn("a flush of nftables would open published ports: {}", Errno.explain(failure));
            }
        }
        helpers.endIf(name -> isHelper(name) && !wanted.contains(name));
    }

    /** Returns the name of its owner. Names are reused, since each has a log. */
    private String keep(Copy copy) throws IOException, InterruptedException {
        String table = baseName + "-" + ROLE + OwnedTable.checksum(copy.script());
        for (String running : helpers.names()) {
            if (isHelper(running) && helpers.isCurrent(owner(running, copy, table))) {
                return running;
            }
        }
        String name = IntStream.iterate(0, number -> number + 1)
                .mapToObj(number -> ROLE + number)
                .filter(free -> !helpers.runs(free))
                .findFirst()
                .orElseThrow();
        String creation = "add table " + copy.family() + " " + table + " { flags owner; }\n";
        host.tool("nft", "--check", "--file", "-").run(creation); // an interactive nft would survive its error
        Directories.createPrivate(directory);
        Files.writeString(directory.resolve(name + ".nft"), creation + copy.filling(table, LOADED) + "\n");
        helpers.keep(owner(name, copy, table));
        return name;
    }

    private HelperProcesses.Helper owner(String name, Copy copy, String table) throws IOException {
        ToolFinder tools = host.realm().tools();
        List<String> command =
                tools.command("sh", "-c", OWNER, tools.command("nft").getFirst(), name + ".pipe", name + ".nft");
        return new HelperProcesses.Helper(
                name,
                table,
                command,
                OwnedTable.place(host, command, directory),
                _ -> OwnedTable.hasChain(host, copy.family(), table, LOADED));
    }
}
