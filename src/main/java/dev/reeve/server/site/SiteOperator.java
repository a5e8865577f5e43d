package dev.reeve.server.site;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.settings.Site;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * Runs steps on a site's top-level nodes in parallel. A node with children gets its subtree, and does the same. The
 * operator keeps no state: every step checks the machines, so a failed run can be repeated.
 *
 * @param force whether to destroy a node that refuses the login, or whose children are unreachable
 * @param reports is called by one thread at a time
 */
public record SiteOperator(SshTarget here, ReeveHome home, boolean force, Consumer<SiteNodeReport> reports) {
    private static final int NODES_AT_ONCE = 16;

    /** Runs the steps in order, with the server on {@code host}. Returns false as soon as one has failed. */
    public boolean run(Site site, List<SiteNodeReport.Step> steps, SshTarget host)
            throws IOException, InterruptedException {
        try (ParentServer parent = new ParentServer(host, site.server(), home)) {
            parent.ensure();
            for (SiteNodeReport.Step step : steps) {
                AtomicBoolean failed = new AtomicBoolean();
                Consumer<SiteNodeReport> collector = report -> {
                    synchronized (failed) {
                        failed.compareAndSet(false, report.result() == SiteNodeReport.Result.FAILED);
                        reports.accept(report);
                    }
                };
                BackgroundTasks.forEachParallel(
                        site.nodes(),
                        NODES_AT_ONCE,
                        node -> new NodeStep(this, parent, node, here.at(node.address()), step, collector).run());
                if (failed.get()) {
                    return false;
                }
            }
            return true;
        }
    }
}
