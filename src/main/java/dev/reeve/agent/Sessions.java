package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.LogRecord;
import dev.reeve.api.SessionsApi;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
import dev.reeve.preflight.Finding;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.SessionEnd;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** {@code exec} and {@code run}: who may, how many at once and for how long. */
final class Sessions {
    private interface Start {
        SessionEnd with(Attached peer) throws IOException, InterruptedException;
    }

    private record Right(Audit.Act act, Start start) {}

    private static final Duration LAST_WAIT = Duration.ofSeconds(3);

    private final Parts parts;
    private final Grants<Right> grants = new Grants<>();
    private final Set<Thread> open = ConcurrentHashMap.newKeySet();

    Sessions(Parts parts) {
        this.parts = parts;
    }

    int count() {
        return open.size();
    }

    /** Gives them a moment to be cleared away and audited. The next agent does that for any that take longer. */
    void endAll() throws InterruptedException {
        List<Thread> ending = List.copyOf(open);
        ending.forEach(Thread::interrupt);
        Moment deadline = Loop.now().plus(LAST_WAIT);
        for (Thread session : ending) {
            boolean _ = session.join(deadline.since(Loop.now()));
        }
    }

    SessionsApi as(Actor who) {
        return new SessionsApi() {
            @Override
            public Grant grantExec(InstanceId id, Invocation invocation) throws IOException, InterruptedException {
                return grant(Audit.Act.session(who, "exec", id, invocation), () -> exec(id, invocation));
            }

            @Override
            public Grant grantRun(Project project, String service, Invocation invocation, AgentApi.Progress progress)
                    throws IOException, InterruptedException {
                InstanceId id = new InstanceId(project.name(), service, 1);
                return grant(
                        Audit.Act.session(who, "run", id, invocation), () -> run(project, id, invocation, progress));
            }

            @Override
            public SessionEnd attach(String grant, Attached peer) throws IOException, InterruptedException {
                return use(who, grant, peer);
            }
        };
    }

    private SessionsApi.Grant grant(Audit.Act act, Audit.Work<Start> preparation)
            throws IOException, InterruptedException {
        try {
            String token = grants.give(new Right(act, preparation.run()), act.user(), Loop.now());
            parts.audit().note(act, Audit.Stage.GRANTED, "");
            return new SessionsApi.Grant(
                    token, act.id(), Instant.now().plus(Grants.LIFETIME).truncatedTo(ChronoUnit.MILLIS));
        } catch (RefusedException refused) {
            parts.audit().note(act, Audit.Stage.REFUSED, requireNonNull(refused.getMessage()));
            throw refused;
        }
    }

    private Start exec(InstanceId id, Invocation invocation) throws InterruptedException {
        Effect.Launch granted = running(id);
        return peer -> {
            if (running(id).run() != granted.run()) {
                throw new RefusedException(
                        RefusedException.Kind.CONFLICT, LogRecord.label(id) + " has restarted since the grant.");
            }
            return parts.runtime()
                    .exec(granted, invocation, peer, parts.settings().maxSessionTime());
        };
    }

    private Effect.Launch running(InstanceId id) throws InterruptedException {
        return parts.loop()
                .ask((core, _) -> core.supervisor().running(id).orElseThrow(() -> {
                    Set<String> _ =
                            Changer.existing(core.supervisor(), id.project()).chosen(List.of(id.name()));
                    String state = core.supervisor().views(id.project()).stream()
                            .filter(view -> view.id().equals(id))
                            .map(view -> "is "
                                    + (view.state() == State.RUNNING ? "about to stop" : Values.name(view.state())))
                            .findFirst()
                            .orElse("does not exist");
                    return new RefusedException(
                            RefusedException.Kind.CONFLICT,
                            LogRecord.label(id) + " " + state + ", and exec is only for a running service. `reeve run "
                                    + id.name() + "` starts a one-off copy.");
                }));
    }

    private Start run(Project whole, InstanceId id, Invocation invocation, AgentApi.Progress progress)
            throws InterruptedException {
        Project project = parts.installs()
                .pin(
                        whole.with(whole.services().stream()
                                .filter(spec -> spec.name().equals(id.name()))
                                .toList()),
                        false,
                        progress);
        ServiceSpec spec = project.services().getFirst();
        Map<String, SecretValue> secrets = new HashMap<>();
        for (SecretUse use : spec.provisions().secrets()) {
            SecretSource source = requireNonNull(project.secrets().get(use.name()));
            secrets.put(use.source(), parts.loop().ask((core, _) -> core.vault().valueOf(source)));
        }
        List<Finding> findings = parts.checks()
                .runWithoutNetwork(invocation.command().isEmpty() ? spec : spec.running(invocation.command()));
        findings.stream()
                .filter(finding -> !finding.rejects())
                .forEach(finding -> progress.note(id.name(), finding.describe()));
        Finding.refusal(findings).ifPresent(refusal -> {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT, id.name() + " could not start: " + refusal.reason());
        });
        return peer -> parts.runtime()
                .runOnce(id, spec, secrets, invocation, peer, parts.settings().maxSessionTime());
    }

    private SessionEnd use(Actor who, String token, Attached peer) throws IOException, InterruptedException {
        Optional<Right> right = grants.take(token, who.user(), Loop.now());
        if (right.isEmpty()) {
            String why =
                    "The grant is unknown, used, another user's or over " + Durations.format(Grants.LIFETIME) + " old.";
            parts.audit().note(Audit.Act.of(who, "exec", null), Audit.Stage.REFUSED, why);
            throw new RefusedException(RefusedException.Kind.FORBIDDEN, why);
        }
        try {
            open.add(Thread.currentThread());
            if (open.size() > parts.settings().maxSessions()) {
                String why = "The limit of " + parts.settings().maxSessions()
                        + " sessions at once is reached. End one, or raise exec.max_sessions in agent.yaml.";
                parts.audit().note(right.get().act(), Audit.Stage.REFUSED, why);
                throw new RefusedException(RefusedException.Kind.UNAVAILABLE, why);
            }
            return parts.audit()
                    .record(
                            right.get().act(),
                            () -> right.get().start().with(peer),
                            end -> new Audit.Result(end.code(), end.note()));
        } finally {
            open.remove(Thread.currentThread());
        }
    }
}
