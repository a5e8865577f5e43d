package dev.reeve.server.site;

import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.Site;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * Walks a site's top nodes, together. Each that has children is handed its subtree, and walks that in turn. It keeps no
 * state: every step looks at what is there, so a run that failed can be repeated.
 *
 * @param here this machine
 * @param force whether to destroy a node that lets nobody in, or whose children are out of reach
 * @param reports is called by one thread at a time
 */
public record SiteOperator(SshTarget here, ReeveHome home, boolean force, Consumer<SiteNodeReport> reports) {
    private static final int NODES_AT_ONCE = 16;

    /** Takes the steps in turn, until one fails. {@code host} has the server. Returns whether none did. */
    public boolean run(Site site, List<SiteNodeReport.Step> steps, SshTarget host)
            throws IOException, InterruptedException {
        try (ParentServer parent = new ParentServer(host, site.server(), home)) {
            parent.ensure();
            for (SiteNodeReport.Step step : steps) {
                AtomicBoolean failed = new AtomicBoolean();
                Consumer<SiteNodeReport> tell = report -> {
                    synchronized (failed) {
                        failed.compareAndSet(false, report.result() == SiteNodeReport.Result.FAILED);
                        reports.accept(report);
                    }
                };
                BackgroundTasks.each(
                        site.nodes(),
                        NODES_AT_ONCE,
                        node -> new NodeStep(here, home, parent, node, step, force, tell).run());
                if (failed.get()) {
                    return false;
                }
            }
            return true;
        }
    }
}
