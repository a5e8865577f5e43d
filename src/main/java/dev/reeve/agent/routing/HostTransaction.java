package dev.reeve.agent.routing;

import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Steps on the host. Unless it is committed, closing it undoes those that were begun, the last first. */
final class HostTransaction implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HostTransaction.class);

    private final Deque<BackgroundTasks.Step> undoing = new ArrayDeque<>();

    /** {@code undo} must also do for a step that failed halfway. */
    void run(BackgroundTasks.Step step, BackgroundTasks.Step undo) throws IOException, InterruptedException {
        undoing.push(undo);
        step.run();
    }

    void commit() {
        undoing.clear();
    }

    @Override
    public void close() {
        while (!undoing.isEmpty()) {
            try {
                undoing.pop().run();
            } catch (IOException sweptLater) {
                LOG.warn("cannot undo a step of a gateway yet: {}", Errno.explain(sweptLater));
            } catch (InterruptedException shutdown) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
