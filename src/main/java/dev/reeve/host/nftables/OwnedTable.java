package dev.reeve.host.nftables;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.tool.HelperProcesses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A table that survives both the agent and a flush, because a {@link TableOwner} owns it. Not thread-safe. */
public final class OwnedTable {
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(10);
    private static final Duration UPDATE_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration POLL_PAUSE = Duration.ofMillis(2);

    /** An interactive nft keeps running after an error, so a second nft checks rules that are slow to appear. */
    private static final int POLLS_BEFORE_CHECK = 5;

    /** nft leaks a few kilobytes with each transaction. */
    private static final int UPDATES_PER_OWNER = 200;

    private final HelperProcesses helpers;
    private final String family;
    private final String baseName;
    private final String role;

    /** The two owners take turns, because a new one starts while the old one still runs. */
    private final List<TableOwner> owners;

    private String applied = "";
    private boolean adopting = true;
    private int updates;
    private int polls;
    private long retryAt;
    private volatile @Nullable String failure;

    /** The owner is named {@code ROLE-a} or {@code ROLE-b}, and its table {@code BASE-OWNER}. */
    public OwnedTable(HelperProcesses helpers, Path directory, String family, String baseName, String role) {
        this.helpers = helpers;
        this.family = family;
        this.baseName = baseName;
        this.role = role;
        this.owners = List.of(new TableOwner(directory, role + "-a"), new TableOwner(directory, role + "-b"));
    }

    /** Returns a script that creates a table owned by the process that loads it. */
    public static String script(String family, String table, String body) {
        return "table " + family + " " + table + " {\n  flags owner;\n" + body + "}\n";
    }

    public boolean isHelper(String name) {
        return name.startsWith(role + "-");
    }

    /** Returns the reason why the table does not have the latest rules. */
    public Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    /** Returns once the table has this body. After a failure it keeps its old rules, and {@link #failure} says why. */
    public void reconcile(NetworkNamespace namespace, String body) throws InterruptedException {
        try {
            TableOwner owner = runningOwner(namespace, body);
            if (body.equals(applied)
                    && (failure == null ? owner != null : CurrentProcess.monotonicMillis() < retryAt)) {
                return;
            }
            boolean adopted = adopting && owner != null && hasRules(namespace, owner, body);
            adopting = false;
            applied = "";
            TableOwner current = owner != null && (adopted || update(namespace, owner, body))
                    ? owner
                    : start(namespace, owners.get(owners.getFirst().equals(owner) ? 1 : 0), body);
            stopOwnersExcept(current.name());
            failure = null;
        } catch (IOException cause) {
            failure = Errno.explain(cause);
            retryAt = CurrentProcess.monotonicMillis() + RETRY_PAUSE.toMillis();
        }
        applied = body;
    }

    public void remove() throws IOException {
        applied = "";
        failure = null;
        stopOwnersExcept("");
    }

    /** Removes the table if it could not be given the latest rules. */
    public void removeIfOutdated() throws IOException {
        if (failure != null) {
            stopOwnersExcept("");
        }
    }

    private @Nullable TableOwner runningOwner(NetworkNamespace namespace, String body) throws IOException {
        for (TableOwner owner : owners) {
            if (helpers.isRunning(owner.name()) && helpers.isCurrent(helper(namespace, owner, body))) {
                return owner;
            }
        }
        return null;
    }

    /** Returns false if the owner has to be replaced. */
    private boolean update(NetworkNamespace namespace, TableOwner owner, String body)
            throws IOException, InterruptedException {
        if (++updates > UPDATES_PER_OWNER || !Files.exists(owner.pipe())) {
            return false;
        }
        writeRules(owner, body);
        owner.reload();
        long deadline = CurrentProcess.monotonicMillis() + UPDATE_TIMEOUT.toMillis();
        while (!poll(namespace, owner, body)) {
            if (!helpers.isRunning(owner.name()) || CurrentProcess.monotonicMillis() > deadline) {
                return false;
            }
            Thread.sleep(POLL_PAUSE);
        }
        return true;
    }

    private TableOwner start(NetworkNamespace namespace, TableOwner owner, String body)
            throws IOException, InterruptedException {
        helpers.stopIf(owner.name()::equals);
        writeRules(owner, body);
        try {
            helpers.ensureRunning(helper(namespace, owner, body));
        } catch (IOException failure) {
            helpers.stopIf(owner.name()::equals);
            throw failure;
        }
        updates = 0;
        return owner;
    }

    private HelperProcesses.Helper helper(NetworkNamespace namespace, TableOwner owner, String body)
            throws IOException {
        return owner.forText(namespace, table(owner) + " " + namespace.holder(), _ -> poll(namespace, owner, body));
    }

    /** Writes one transaction that replaces the table. The file is not synced, since a reboot also ends its reader. */
    private void writeRules(TableOwner owner, String body) throws IOException {
        polls = 0;
        Directories.createPrivate(owner.directory());
        String text = script(family, table(owner), "") + "delete table " + family + " " + table(owner) + "\n"
                + script(family, table(owner), body + NftTableBuilder.chainText(versionChain(body), "", List.of()));
        Directories.replaceUnsynced(owner.rulesFile(), text);
    }

    private boolean poll(NetworkNamespace namespace, TableOwner owner, String body)
            throws IOException, InterruptedException {
        if (++polls == POLLS_BEFORE_CHECK) {
            namespace.tool("nft", "--check", "--file", "-").run(script(family, baseName + "-" + role + "-check", body));
        }
        return hasRules(namespace, owner, body);
    }

    private boolean hasRules(NetworkNamespace namespace, TableOwner owner, String body)
            throws IOException, InterruptedException {
        return namespace.hasChain(family, table(owner), versionChain(body));
    }

    /** Returns the name of an empty chain that identifies the version of the rules. */
    private static String versionChain(String body) {
        return "version_" + TableOwner.checksum(body);
    }

    private void stopOwnersExcept(String kept) throws IOException {
        helpers.stopIf(name -> isHelper(name) && !name.equals(kept));
        for (TableOwner owner : owners) {
            if (!owner.name().equals(kept)) {
                Files.deleteIfExists(owner.pipe());
                Files.deleteIfExists(owner.rulesFile());
            }
        }
    }

    private String table(TableOwner owner) {
        return baseName + "-" + owner.name();
    }
}
