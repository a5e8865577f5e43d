package dev.reeve.routing;

import static dev.reeve.routing.Sorting.quoted;

import dev.reeve.download.Sha256;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A second table, which only blocks. An {@code nft} under a shim owns it, so the kernel lets no other tool flush it, and
 * it outlives the agent. Routing rules cannot match a MAC address, nor keep a query from the router's own resolver.
 */
final class Fence {
    private static final String FILE = "fence.nft";
    /** Its input never ends, since it holds the pipe's other end itself. */
    private static final String HOLDER = "rm -f pipe && mkfifo pipe && exec 0<>pipe && rm pipe && echo 'include \"./"
            + FILE + "\"' >&0 && exec \"$0\" --interactive";

    private final Realm realm;
    private final Helpers helpers;
    private final Path folder;
    private @Nullable ProcessId holder;
    private String name = "";
    private volatile @Nullable String trouble;

    Fence(Realm realm, Helpers helpers, Path folder) {
        this.realm = realm;
        this.helpers = helpers;
        this.folder = folder;
    }

    static boolean isHelper(String name) {
        return name.startsWith("fence-");
    }

    Optional<String> trouble() {
        return Optional.ofNullable(trouble);
    }

    /** The new one stands before the old one goes. One that this host cannot have is tried again when the plan is another. */
    void keep(Blueprint plan) throws IOException, InterruptedException {
        String body = plan.lanes().isEmpty() ? "" : body(plan);
        String wanted = "fence-" + Sha256.of(body).substring(0, 8);
        if (wanted.equals(name) && (holder == null || holder.isAlive())) {
            return;
        }
        holder = null;
        trouble = null;
        name = "";
        if (!body.isEmpty()) {
            try {
                holder = raise(wanted, plan.naming().table() + "-" + wanted, body);
            } catch (IOException failure) {
                trouble = Errno.explain(failure);
            }
        }
        helpers.endIf(other -> isHelper(other) && (holder == null || !other.equals(wanted)));
        name = wanted;
    }

    void end() throws IOException {
        name = "";
        helpers.endIf(Fence::isHelper);
    }

    private ProcessId raise(String helper, String table, String body) throws IOException, InterruptedException {
        String script = "table inet " + table + " {\n  flags owner;\n" + body + "}\n";
        if (!helpers.runs(helper)) {
            realm.plainly("nft", "--check", "--file", "-").run(script);
            Folders.replace(folder.resolve(FILE), script);
        }
        List<String> command = realm.tools()
                .command("sh", "-c", HOLDER, realm.tools().command("nft").getFirst());
        ShimRequest place = new ShimRequest()
                .running(command, folder.toString())
                .with(Map.of("PATH", realm.tools().searchPath(), "HOME", "/nonexistent"))
                .keeping(List.of(Capability.parse("net_admin")), true);
        return helpers.keep(new Helpers.Helper(
                helper,
                table,
                command,
                place,
                _ -> realm.plainly("nft", "list", "tables").run().contains(table)));
    }

    private static String body(Blueprint plan) {
        String tunnels = quoted(plan.naming().tunnels() + "*");
        TableText table = new TableText();
        new Sorting(plan).addTo(table, "drop");
        plan.lanes()
                .forEach(lane -> table.chain(
                        Sorting.chainOf(lane),
                        lane.state() == RouteState.DIRECT
                                ? List.of(Sorting.inTime(lane) + "accept", "goto blocked")
                                : List.of("goto blocked")));
        table.hook(
                "across",
                "filter hook forward priority -10",
                List.of("oifname " + tunnels + " accept", "iifname " + tunnels + " accept", "jump sort"));
        table.hook("to_host", "filter hook input priority -10", List.of("iif != lo " + Sorting.NAMES + " jump sort"));
        return table.toString();
    }
}
