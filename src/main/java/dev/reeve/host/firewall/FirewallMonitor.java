package dev.reeve.host.firewall;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.MonitorProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Reports changes to other tools' rules. iptables-legacy has no events, so this also watches ufw's files. */
final class FirewallMonitor {
    /** Keeps the monitor from slowing the service start that needs it. */
    private static final Duration START_DELAY = Duration.ofMillis(300);

    private final NetworkNamespace host;
    private final Runnable changed;
    private final Runnable changing;
    private final List<Thread> threads = new ArrayList<>();

    /** A call to {@code changing} means that rules may change soon without an event. */
    FirewallMonitor(NetworkNamespace host, Runnable changed, Runnable changing) {
        this.host = host;
        this.changed = changed;
        this.changing = changing;
    }

    void start() {
        if (threads.isEmpty()) {
            threads.add(MonitorProcess.start(START_DELAY, this::nftMonitor, this::onEvent));
            if (Files.isDirectory(Path.of(PersistentRules.UFW_DIRECTORY))) {
                threads.add(Thread.startVirtualThread(this::watchUfw));
            }
        }
    }

    void stop() {
        threads.forEach(Thread::interrupt);
        threads.clear();
    }

    /** Changes that happen before the monitor has subscribed cause no event. */
    private HostTool nftMonitor() throws IOException {
        changing.run();
        return host.tool("nft", "monitor");
    }

    /** Ignores Reeve's main tables, which change at most starts. */
    private void onEvent(String event) {
        if (event.matches("\\w+ \\w+ (ip|inet) .*")
                && (!event.matches("\\w+ \\w+ \\w+ reeve-.*") || event.contains(NftInputCopy.SUFFIX))) {
            changed.run();
        }
    }

    private void watchUfw() {
        Path directory = Path.of(PersistentRules.UFW_DIRECTORY);
        try (WatchService watcher = directory.getFileSystem().newWatchService()) {
            directory.register(watcher, ENTRY_CREATE, ENTRY_MODIFY);
            WatchKey key;
            do {
                key = watcher.take();
                key.pollEvents();
                changing.run();
            } while (key.reset());
        } catch (IOException | InterruptedException stopped) {
            // The periodic pass still finds changes.
        }
    }
}
