package dev.reeve.e2e;

import java.util.List;

/**
 * Two services that record their starts and stops in the file {@code order}. If both are signalled at once, {@code db}
 * stops first.
 */
final class OrderedServices {
    static final String SERVICES = """
            db:
              command: trap 'rm ready; echo db stopped >>order; exit' TERM; echo db started >>order; touch ready; sleep 600 & wait
              healthcheck: {test: test -e ready, timeout: 1m}
            web:
              command: trap 'sleep 1; echo web stopped >>order; exit' TERM; echo web started >>order; sleep 600 & wait
              depends_on: [db]
              stop_grace_period: 1m
            """;

    static final List<String> STARTED = List.of("db started", "web started");
    static final List<String> STARTED_AND_STOPPED = List.of("db started", "web started", "web stopped", "db stopped");

    private OrderedServices() {}

    static List<String> order(TestBox box) {
        return box.read("order").lines().toList();
    }
}
