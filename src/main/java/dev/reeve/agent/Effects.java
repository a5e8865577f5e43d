package dev.reeve.agent;

import dev.reeve.health.Prober;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Descriptors;
import dev.reeve.linux.Errno;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.network.Networks;
import dev.reeve.preflight.Finding;
import dev.reeve.routing.Router;
import dev.reeve.runtime.ServiceRuntime;
import dev.reeve.volume.Volumes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out the core's effects, off the loop's thread, and answers with reports. */
final class Effects {
    private static final Logger LOG = LoggerFactory.getLogger(Effects.class);

    private static final Duration EXCUSE_PAUSE = Duration.ofMillis(200);
    private static final Duration HANDOVER_PAUSE = Duration.ofMillis(100);
    private static final Duration HANDOVER_PATIENCE = Duration.ofSeconds(15);

    private final ServiceRuntime runtime;
    private final Networks networks;
    private final Router router;
    private final Volumes volumes;
    private final Prober prober;
    private final Loop loop;
    private final Settings settings;
    private final Map<InstanceId, Thread> probing = new ConcurrentHashMap<>();

    Effects(ServiceRuntime runtime, Containers containers, Router router, Loop loop, Settings settings) {
        this.settings = settings;
        this.router = router;
        this.volumes = containers.volumeStore();
        this.networks = containers.fabric();
        this.runtime = runtime;
        this.prober = new Prober(runtime);
        this.loop = loop;
    }

    /** Call before the turn is stored, so that what a launch reserves is stored with it. The result sets the work going. */
    Runnable prepare(Effect effect, Core core) {
        return switch (effect) {
            case Effect.Launch launch
            when core.assignments().ownsProject(launch.id().project())
                    && Vetting.objectionTo(launch.spec(), settings).isPresent() -> {
                // The settings may have been tightened since it was assigned.
                Ending.Refusal refusal = new Ending.Refusal(
                        Vetting.objectionTo(launch.spec(), settings).orElseThrow(), false);
                yield () -> runtime.start(launch, Map.of(), () -> Optional.of(refusal));
            }
            case Effect.Launch launch -> {
                Admission.Verdict verdict = core.admission().admit(launch, core.supervisor());
                yield prepare(launch, () -> patiently(launch, verdict), core.vault());
            }
            case Effect.Stop stop -> () -> stop(stop);
            case Effect.Check check ->
                () -> {
                    Thread thread = Thread.ofVirtual().unstarted(() -> probe(check));
                    probing.put(check.id(), thread);
                    thread.start();
                };
            case Effect.Destroy destroy -> () -> Thread.startVirtualThread(() -> destroy(destroy));
        };
    }

    private Runnable prepare(Effect.Launch launch, Supplier<List<Finding>> checks, Vault vault) {
        try {
            Map<String, SecretValue> secrets = vault.valuesOf(launch.spec());
            return () -> launch(launch, secrets, checks);
        } catch (IOException failure) {
            Finding locked = new Finding(
                    launch.id().name(),
                    Finding.Check.SECRETS,
                    Finding.Weight.ERROR_THAT_MAY_PASS,
                    Errno.explain(failure));
            return () -> launch(launch, Map.of(), () -> List.of(locked));
        }
    }

    /** The run may end by itself meanwhile, and the next one's probe must not be taken for this one's. */
    private void stop(Effect.Stop stop) {
        volumes.users().stopping(stop.id());
        Thread probe = probing.get(stop.id());
        router.beforeStopping(stop.id(), () -> {
            if (probe != null && probing.remove(stop.id(), probe)) {
                probe.interrupt();
            }
            networks.readiness().afterDraining(stop.id(), () -> runtime.stop(stop.id(), stop.run()));
        });
    }

    private List<Finding> patiently(Effect.Launch launch, Admission.Verdict first) {
        Admission.Verdict verdict = first;
        Moment deadline = Loop.now().plus(HANDOVER_PATIENCE);
        try {
            while (verdict.worthWaiting() && !deadline.hasCome(Loop.now())) {
                Thread.sleep(HANDOVER_PAUSE);
                verdict = loop.ask((core, _) -> core.admission().admit(launch, core.supervisor()));
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
        return verdict.checks().get();
    }

    private void launch(Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<List<Finding>> checks) {
        cancelProbe(launch.id());
        runtime.start(launch, secrets, () -> {
            List<Finding> findings = checks.get();
            if (!findings.isEmpty()) {
                loop.tell((core, _) -> {
                    core.admission().record(launch.id(), findings);
                    if (findings.stream().anyMatch(Finding::rejects)) {
                        core.counters().count(Counters.Trouble.PREFLIGHT);
                    }
                });
            }
            return Finding.refusal(findings);
        });
    }

    void see(InstanceView view) {
        if (view.run() == null) {
            cancelProbe(view.id());
        }
        router.see(view);
        networks.readiness().see(view);
    }

    /** A probe must not outlive its run. */
    private void cancelProbe(InstanceId id) {
        Thread thread = probing.remove(id);
        if (thread != null) {
            thread.interrupt();
        }
    }

    private void probe(Effect.Check check) {
        try {
            Report.Probed answer;
            do {
                answer = volumes.users()
                        .outsideFreeze(
                                check.id(),
                                () -> prober.probe(
                                        check, text -> new Redactor(loop, List.of(check.spec())).apply(text)));
            } while (!answer.passed() && waitedOutExcuse());
            if (probing.remove(check.id(), Thread.currentThread())) {
                if (answer.result() == Report.Probed.Result.PASSED) {
                    networks.readiness().admit(check.id(), check.run());
                }
                loop.post(answer);
            }
        } catch (InterruptedException cancelled) {
            // Its run is over, and nobody waits for the answer.
        }
    }

    /** A service is not to blame for the agent's want of descriptors. */
    private boolean waitedOutExcuse() throws InterruptedException {
        boolean excused = Descriptors.areShort();
        if (excused) {
            Thread.sleep(EXCUSE_PAUSE);
        }
        return excused;
    }

    private void destroy(Effect.Destroy destroy) {
        try {
            runtime.destroy(destroy.id());
        } catch (IOException failure) {
            LOG.warn(
                    "cannot remove the files of {}; the next agent shows it as unmanaged: {}",
                    destroy.id(),
                    Errno.explain(failure));
            loop.tell((core, _) -> core.counters().count(Counters.Trouble.CLEAN_UP));
        } catch (InterruptedException shutdown) {
            return;
        }
        loop.post(new Report.Destroyed(destroy.id(), destroy.run()));
    }
}
