package dev.reeve.host.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.manifest.spec.Capability;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * An nftables table that an idle {@code nft} under a shim owns. The kernel lets no other process change or flush it, so
 * it outlasts both the agent and {@code nft flush ruleset}. Changes go to the owner through a named pipe. One thread calls
 * at a time.
 */
public final class OwnedTable {
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(10);
    private static final Duration UPDATE_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration POLL_PAUSE = Duration.ofMillis(2);

    /** An interactive nft survives its errors, so rules that are slow to appear are checked by another. */
    private static final int POLLS_BEFORE_CHECK = 5;

    /** nft leaks some kilobytes with each transaction. */
    private static final int UPDATES_PER_OWNER = 200;

    /** Its input never ends, since it holds the pipe's other end itself. */
    private static final String OWNER = "rm -f \"$1\" && mkfifo -m 600 \"$1\" && exec 0<>\"$1\" && echo \"$2\" >&0"
            + " && exec \"$0\" --interactive";

    private final HelperProcesses helpers;
    private final Path directory;
    private final String family;
    private final String baseName;
    private final String role;

    /** A new owner starts while the old one still runs, so there are two names for it. */
    private final List<String> owners;

    private String applied = "";
    private boolean adopting = true;
    private int updates;
    private int polls;
    private long retryAt;
    private volatile @Nullable String trouble;

    /** The owner's helper is called {@code ROLE-a} or {@code ROLE-b}, and its table {@code BASE-HELPER}. */
    public OwnedTable(HelperProcesses helpers, Path directory, String family, String baseName, String role) {
        this.helpers = helpers;
        this.directory = directory;
        this.family = family;
        this.baseName = baseName;
        this.role = role;
        this.owners = List.of(role + "-a", role + "-b");
    }

    /** The text that creates a table for the process that loads it. */
    public static String script(String family, String table, String body) {
        return "table " + family + " " + table + " {\n  flags owner;\n" + body + "}\n";
    }

    public boolean isHelper(String name) {
        return name.startsWith(role + "-");
    }

    /** Why the table does not have the latest rules. */
    public Optional<String> trouble() {
        return Optional.ofNullable(trouble);
    }

    /** Returns once the table has these chains. After a failure, which {@link #trouble} gives, it has its old ones. */
    public void keep(NetworkNamespace namespace, String body) throws InterruptedException {
        try {
            String owner = runningOwner(namespace, body);
            if (body.equals(applied)
                    && (trouble == null ? owner != null : CurrentProcess.monotonicMillis() < retryAt)) {
                return;
            }
            boolean adopted = adopting && owner != null && hasRules(namespace, owner, body);
            adopting = false;
            applied = "";
            String current = owner != null && (adopted || update(namespace, owner, body))
                    ? owner
                    : start(namespace, owners.get(owners.getFirst().equals(owner) ? 1 : 0), body);
            endOwnersExcept(current);
            trouble = null;
        } catch (IOException failure) {
            trouble = Errno.explain(failure);
            retryAt = CurrentProcess.monotonicMillis() + RETRY_PAUSE.toMillis();
        }
        applied = body;
    }

    /** Removes the table. */
    public void end() throws IOException {
        applied = "";
        trouble = null;
        endOwnersExcept("");
    }

    /** Removes the table if it could not be given the latest rules. */
    void endIfOutdated() throws IOException {
        if (trouble != null) {
            endOwnersExcept("");
        }
    }

    private @Nullable String runningOwner(NetworkNamespace namespace, String body) throws IOException {
        for (String owner : owners) {
            if (helpers.runs(owner) && helpers.isCurrent(helper(namespace, owner, body))) {
                return owner;
            }
        }
        return null;
    }

    /** Returns false if the owner has to be replaced. */
    private boolean update(NetworkNamespace namespace, String owner, String body)
            throws IOException, InterruptedException {
        if (++updates > UPDATES_PER_OWNER || !Files.exists(pipe(owner))) {
            return false;
        }
        writeRules(owner, body);
        // Opened for reading too, a pipe does not wait for its other end.
        try (RandomAccessFile input = new RandomAccessFile(pipe(owner).toFile(), "rw")) {
            input.write((include(owner) + "\n").getBytes(UTF_8));
        }
        long deadline = CurrentProcess.monotonicMillis() + UPDATE_TIMEOUT.toMillis();
        while (!poll(namespace, owner, body)) {
            if (!helpers.runs(owner) || CurrentProcess.monotonicMillis() > deadline) {
                return false;
            }
            Thread.sleep(POLL_PAUSE);
        }
        return true;
    }

    private String start(NetworkNamespace namespace, String owner, String body)
            throws IOException, InterruptedException {
        helpers.endIf(owner::equals);
        writeRules(owner, body);
        try {
            helpers.keep(helper(namespace, owner, body));
        } catch (IOException failure) {
            helpers.endIf(owner::equals);
            throw failure;
        }
        updates = 0;
        return owner;
    }

    private HelperProcesses.Helper helper(NetworkNamespace namespace, String owner, String body) throws IOException {
        ToolFinder tools = namespace.realm().tools();
        List<String> command =
                tools.command("sh", "-c", OWNER, tools.command("nft").getFirst(), owner + ".pipe", include(owner));
        return new HelperProcesses.Helper(
                owner,
                table(owner) + " " + namespace.holder(),
                command,
                place(namespace, command, directory),
                _ -> poll(namespace, owner, body));
    }

    /** Where and with what rights an owner runs. */
    static ShimRequest place(NetworkNamespace namespace, List<String> command, Path directory) throws IOException {
        return namespace
                .enter(new ShimRequest().running(command, directory.toString()))
                .with(Map.of("PATH", namespace.realm().tools().pathForTools(), "HOME", "/nonexistent"))
                .keeping(List.of(Capability.parse("net_admin")), true);
    }

    /** One transaction that replaces the table. It is not synced, since a reboot ends its reader. */
    private void writeRules(String owner, String body) throws IOException {
        polls = 0;
        Directories.createPrivate(directory);
        String text = script(family, table(owner), "") + "delete table " + family + " " + table(owner) + "\n"
                + script(family, table(owner), body + "  chain " + versionChain(body) + " {\n  }\n");
        Directories.replaceUnsynced(rules(owner), text);
    }

    private boolean poll(NetworkNamespace namespace, String owner, String body)
            throws IOException, InterruptedException {
        if (++polls == POLLS_BEFORE_CHECK) {
            namespace.tool("nft", "--check", "--file", "-").run(script(family, table(role + "-check"), body));
        }
        return hasRules(namespace, owner, body);
    }

    private boolean hasRules(NetworkNamespace namespace, String owner, String body)
            throws IOException, InterruptedException {
        return hasChain(namespace, family, table(owner), versionChain(body));
    }

    static boolean hasChain(NetworkNamespace namespace, String family, String table, String chain)
            throws IOException, InterruptedException {
        OutputStream ignored = OutputStream.nullOutputStream();
        return namespace
                        .tool("nft", "list", "chain", family, table, chain)
                        .run(InputStream.nullInputStream(), ignored, ignored)
                == 0;
    }

    /** An empty chain whose name says which rules the table has. */
    private static String versionChain(String body) {
        return "version_" + checksum(body);
    }

    /** A digest would load the security providers. */
    static String checksum(String text) {
        CRC32C checksum = new CRC32C();
        checksum.update(text.getBytes(UTF_8));
        return HexFormat.of().toHexDigits((int) checksum.getValue())
                + HexFormat.of().toHexDigits(text.hashCode());
    }

    private void endOwnersExcept(String kept) throws IOException {
        helpers.endIf(name -> isHelper(name) && !name.equals(kept));
        for (String owner : owners) {
            if (!owner.equals(kept)) {
                Files.deleteIfExists(pipe(owner));
                Files.deleteIfExists(rules(owner));
            }
        }
    }

    private String table(String owner) {
        return baseName + "-" + owner;
    }

    private static String include(String owner) {
        return "include \"./" + owner + ".nft\"";
    }

    private Path rules(String owner) {
        return directory.resolve(owner + ".nft");
    }

    private Path pipe(String owner) {
        return directory.resolve(owner + ".pipe");
    }
}
