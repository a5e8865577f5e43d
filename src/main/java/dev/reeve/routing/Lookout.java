package dev.reeve.routing;

import dev.reeve.linux.Lines;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Hears from the kernel when rules, routes, links or neighbours change, so that a repair need not wait for the next look. */
final class Lookout {
    private static final Pattern NEIGHBOUR =
            Pattern.compile("(Deleted )?(\\S+) dev \\S+ (?:lladdr (\\S+) )?[a-z_ ]*[A-Z ]+");
    private static final Duration PAUSE = Duration.ofSeconds(5);

    private final Realm realm;
    private final Runnable doubt;
    private final List<Thread> threads = new ArrayList<>();
    private volatile Map<String, String> neighbours = Map.of();

    Lookout(Realm realm, Runnable doubt) {
        this.realm = realm;
        this.doubt = doubt;
    }

    void keep(Survey survey) {
        neighbours = survey.neighbours();
        if (threads.isEmpty()) {
            threads.add(Thread.startVirtualThread(() -> listen("nft", "monitor", "destroy")));
            threads.add(Thread.startVirtualThread(
                    () -> listen("ip", "-oneline", "monitor", "link", "address", "route", "rule", "neigh")));
        }
    }

    void end() {
        threads.forEach(Thread::interrupt);
        threads.clear();
    }

    private void listen(String tool, String... arguments) {
        try {
            while (true) {
                try {
                    realm.plainly(tool, arguments)
                            .run(InputStream.nullInputStream(), new Lines(this::hear), OutputStream.nullOutputStream());
                } catch (IOException metByEachPassToo) {
                    // Which tells of it.
                }
                Thread.sleep(PAUSE);
            }
        } catch (InterruptedException ended) {
            // There are no more routes.
        }
    }

    /** Most of what is said of neighbours is that they are still there. */
    private void hear(String line) {
        Matcher neighbour = NEIGHBOUR.matcher(line);
        if (!neighbour.matches()
                || (neighbour.group(1) == null
                        && neighbour.group(3) != null
                        && !neighbour.group(3).equals(neighbours.get(neighbour.group(2))))) {
            doubt.run();
        }
    }
}
