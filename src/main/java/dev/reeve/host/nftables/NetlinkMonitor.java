package dev.reeve.host.nftables;

import dev.reeve.host.tool.MonitorProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs {@code nft monitor} and {@code ip monitor}, and passes each line to a listener. Not thread-safe. */
public final class NetlinkMonitor {
    private final List<Thread> threads = new ArrayList<>();
    private @Nullable NetworkNamespace watched;

    /**
     * Starts to watch a namespace in place of any other. Returns false if it already does.
     *
     * @param onDeletion receives each deleted nftables table, chain and rule
     * @param onEvent receives the events of {@code ip monitor} for the {@code objects}
     */
    public boolean watch(
            NetworkNamespace namespace, Consumer<String> onDeletion, Consumer<String> onEvent, String... objects) {
        if (namespace.equals(watched)) {
            return false;
        }
        stop();
        watched = namespace;
        threads.add(MonitorProcess.start(Duration.ZERO, () -> namespace.tool("nft", "monitor", "destroy"), onDeletion));
        alsoWatch(namespace, onEvent, objects);
        return true;
    }

    /** Starts one more {@code ip monitor}, which stops with the others. */
    public void alsoWatch(NetworkNamespace namespace, Consumer<String> onEvent, String... objects) {
        List<String> options = List.of("-oneline", "monitor");
        threads.add(MonitorProcess.start(Duration.ZERO, () -> namespace.tool("ip", options, objects), onEvent));
    }

    public void stop() {
        threads.forEach(Thread::interrupt);
        threads.clear();
        watched = null;
    }
}
