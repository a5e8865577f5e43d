package dev.reeve.agent.routing;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.nftables.OwnedTable;
import dev.reeve.host.nftables.TableOwner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;

/**
 * The {@link KillSwitch} that applies from early in a boot until the agent has loaded its own. The early-boot unit runs
 * a script that leaves an {@code nft} running as the table's owner. That process reads a named pipe, so the agent can
 * stop it without knowing its PID.
 */
record BootKillSwitch(NetworkNamespace host, RoutingNames names, Path directory) {
    private static final String RULES = "blocked-fence.nft";
    private static final String PIPE = "blocked.pipe";
    private static final Duration EXIT_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration POLL_PAUSE = Duration.ofMillis(10);

    /** Returns the contents of the early-boot unit's files, by name. */
    static Map<String, String> files(RoutingPlan blocked) {
        String table = table(blocked.names());
        return Map.of(RULES, OwnedTable.script("inet", table, KillSwitch.body(blocked)), "blocked.sh", script(table));
    }

    private static String script(String table) {
        return """
                # Blocks routed devices with a table that no flush removes, until Reeve's agent takes over.
                cd "$(dirname "$0")" || exit
                stands() { nft list tables | grep -qx 'table inet %1$s'; }
                if stands; then exit 0; fi
                nft --check --file %2$s || exit
                [ -p %3$s ] || mkfifo -m 600 %3$s || exit
                exec 3<>%3$s
                echo 'include "./%2$s"' >&3
                trap '' HUP
                HOME=/nonexistent nft --interactive <&3 3<&- >/dev/null 2>&1 &
                tries=100
                until stands; do
                  tries=$((tries - 1))
                  if [ $tries = 0 ]; then echo quit >&3; exit 1; fi
                  sleep 0.05
                done
                """.formatted(table, RULES, PIPE);
    }

    private static String table(RoutingNames names) {
        return names.table() + "-boot";
    }

    /** Waits for the table to be removed. Call this once the agent's kill switch is loaded or has no routes. */
    void release() throws IOException, InterruptedException {
        Path pipe = directory.resolve(PIPE);
        if (!Files.exists(pipe) || !isLoaded()) {
            return;
        }
        TableOwner.send(pipe, "quit");
        long deadline = CurrentProcess.monotonicMillis() + EXIT_TIMEOUT.toMillis();
        while (isLoaded()) {
            if (CurrentProcess.monotonicMillis() > deadline) {
                throw new IOException("the nft that owns the early-boot table " + table(names) + " does not exit");
            }
            Thread.sleep(POLL_PAUSE);
        }
    }

    private boolean isLoaded() throws IOException, InterruptedException {
        return host.tool("nft", "list", "tables").run().contains(table(names));
    }
}
