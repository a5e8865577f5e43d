package dev.reeve.host.network;

import dev.reeve.host.tool.MonitorProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Runs {@code nft monitor} and {@code ip monitor}, and passes on each line that they print. One thread calls at a time. */
public final class NetlinkMonitor {
    private final List<Thread> threads = new ArrayList<>();

    public boolean isRunning() {
        return !threads.isEmpty();
    }

    /** Reports each table, chain and rule that is deleted. */
    public void watchRules(NetworkNamespace namespace, Consumer<String> listener) {
        start(namespace, listener, "nft", List.of("monitor", "destroy"));
    }

    /** {@code objects} are those of {@code ip monitor}. */
    public void watch(NetworkNamespace namespace, Consumer<String> listener, String... objects) {
        List<String> arguments = new ArrayList<>(List.of("-oneline", "monitor"));
        arguments.addAll(List.of(objects));
        start(namespace, listener, "ip", arguments);
    }

    public void end() {
        threads.forEach(Thread::interrupt);
        threads.clear();
    }

    private void start(NetworkNamespace namespace, Consumer<String> listener, String tool, List<String> arguments) {
        threads.add(MonitorProcess.start(
                Duration.ZERO, () -> namespace.tool(tool, arguments.toArray(String[]::new)), listener));
    }
}
