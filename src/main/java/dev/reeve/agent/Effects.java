package dev.reeve.agent;

import dev.reeve.health.Prober;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Errno;
import dev.reeve.runtime.ServiceRuntime;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out the core's effects, off the loop's thread, and answers with reports. */
final class Effects {
    private static final Logger LOG = LoggerFactory.getLogger(Effects.class);

    private final ServiceRuntime runtime;
    private final Prober prober;
    private final Consumer<Report> reports;
    private final Map<InstanceId, Thread> probing = new ConcurrentHashMap<>();

    Effects(ServiceRuntime runtime, Consumer<Report> reports) {
        this.runtime = runtime;
        this.prober = new Prober(runtime);
        this.reports = reports;
    }

    void carryOut(Effect effect) {
        switch (effect) {
            case Effect.Launch launch -> {
                cancelProbe(launch.id());
                runtime.start(launch);
            }
            case Effect.Stop(InstanceId id, long run) -> {
                cancelProbe(id);
                runtime.stop(id, run);
            }
            case Effect.Check check -> {
                Thread thread = Thread.ofVirtual().unstarted(() -> probe(check));
                probing.put(check.id(), thread);
                thread.start();
            }
            case Effect.Destroy destroy -> Thread.startVirtualThread(() -> destroy(destroy));
        }
    }

    /** A probe must not outlive its run. */
    void cancelProbe(InstanceId id) {
        Thread thread = probing.remove(id);
        if (thread != null) {
            thread.interrupt();
        }
    }

    private void probe(Effect.Check check) {
        try {
            Report answer = prober.probe(check);
            if (probing.remove(check.id(), Thread.currentThread())) {
                reports.accept(answer);
            }
        } catch (InterruptedException cancelled) {
            // Its run is over, and nobody waits for the answer.
        }
    }

    private void destroy(Effect.Destroy destroy) {
        try {
            runtime.destroy(destroy.id());
        } catch (IOException failure) {
            LOG.warn(
                    "cannot remove the files of {}; the next agent tries again: {}",
                    destroy.id(),
                    Errno.explain(failure));
        }
        reports.accept(new Report.Destroyed(destroy.id(), destroy.run()));
    }
}
