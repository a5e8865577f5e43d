package dev.reeve.agent.routing;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A sequence of changes to the host. Closing it before a commit undoes them in reverse order. */
final class HostTransaction implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HostTransaction.class);

    private final Deque<BackgroundTasks.Step> undoSteps = new ArrayDeque<>();

    /** {@code undo} must also work if the step failed halfway. */
    void run(BackgroundTasks.Step step, BackgroundTasks.Step undo) throws IOException, InterruptedException {
        undoSteps.push(undo);
        step.run();
    }

    void commit() {
        undoSteps.clear();
    }

    @Override
    public void close() {
        while (!undoSteps.isEmpty()) {
            try {
                undoSteps.pop().run();
            } catch (IOException sweptLater) {
                LOG.warn("cannot roll back the setup of a gateway, will retry: {}", Errno.explain(sweptLater));
            } catch (InterruptedException shutdown) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
