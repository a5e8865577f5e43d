package dev.reeve.routing;

import static dev.reeve.routing.Sorting.quoted;

import dev.reeve.download.Sha256;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A second table, which only blocks. An {@code nft} under a shim owns it, so the kernel lets no other tool flush it, and
 * it stays for as long as there are routes, with or without an agent or services. Routing rules cannot match a MAC address, nor keep a query from the router's own resolver.
 */
final class Fence {
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(10);
    private static final String FILE = "fence.nft";
    /** Its input never ends, since it holds the pipe's other end itself. */
    private static final String HOLDER = "rm -f pipe && mkfifo pipe && exec 0<>pipe && rm pipe && echo 'include \"./"
            + FILE + "\"' >&0 && exec \"$0\" --interactive";

    private final Realm realm;
    private final Helpers helpers;
    private final Path folder;
    private long retryAt;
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

    /** The new one stands before the old one goes, and if it cannot, the old one stays. */
    void keep(Blueprint plan) throws IOException, InterruptedException {
        if (plan.lanes().isEmpty()) {
            end();
            return;
        }
        String body = body(plan);
        String wanted = "fence-" + Sha256.of(body).substring(0, 8);
        if (wanted.equals(name) && (trouble == null ? helpers.runs(name) : Self.monotonicMillis() < retryAt)) {
            return;
        }
        name = "";
        try {
            raise(wanted, plan.naming().table() + "-" + wanted, body);
            helpers.endIf(other -> isHelper(other) && !other.equals(wanted));
            trouble = null;
        } catch (IOException failure) {
            trouble = Errno.explain(failure);
            retryAt = Self.monotonicMillis() + RETRY_PAUSE.toMillis();
        }
        name = wanted;
    }

    private void end() throws IOException {
        name = "";
        trouble = null;
        helpers.endIf(Fence::isHelper);
    }

    private void raise(String helper, String table, String body) throws IOException, InterruptedException {
        String script = script(table, body);
        if (!helpers.runs(helper)) {
            realm.plainly("nft", "--check", "--file", "-").run(script);
            Folders.replace(folder.resolve(FILE), script);
        }
        List<String> command = realm.tools()
                .command("sh", "-c", HOLDER, realm.tools().command("nft").getFirst());
        ShimRequest place = new ShimRequest()
                .running(command, folder.toString())
                .with(Map.of("PATH", realm.tools().pathForTools(), "HOME", "/nonexistent"))
                .keeping(List.of(Capability.parse("net_admin")), true);
        helpers.keep(new Helpers.Helper(
                helper,
                table,
                command,
                place,
                _ -> realm.plainly("nft", "list", "tables").run().contains(table)));
    }

    static String script(String table, String body) {
        return "table inet " + table + " {\n  flags owner;\n" + body + "}\n";
    }

    static String body(Blueprint plan) {
        String tunnels = quoted(plan.naming().tunnels() + "*");
        TableText table = new TableText();
        new Sorting(plan).addTo(table, "drop");
        plan.lanes()
                .forEach(lane -> table.chain(
                        Sorting.chainOf(lane),
                        lane.state() == RouteState.DIRECT
                                ? List.of(Sorting.inTime(lane) + "accept", "goto blocked")
                                : List.of("goto blocked")));
        // After the main table, and before anything can redirect a packet to a proxy on the router.
        table.hook(
                "arriving",
                "filter hook prerouting priority -280",
                List.of(
                        "iif lo accept",
                        "meta mark & 0xffffff00 == " + plan.naming().blocked() + " accept",
                        "jump sort"));
        table.hook(
                "across",
                "filter hook forward priority -10",
                List.of("oifname " + tunnels + " accept", "iifname " + tunnels + " accept", "jump sort"));
        table.hook("to_host", "filter hook input priority -10", List.of("iif != lo " + Sorting.NAMES + " jump sort"));
        return table.toString();
    }
}
