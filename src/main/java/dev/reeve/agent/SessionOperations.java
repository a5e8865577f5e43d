package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.Finding;
import dev.reeve.api.Invocation;
import dev.reeve.api.LogRecord;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.api.SessionsApi;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.driver.OneOffRun;
import dev.reeve.host.image.ImageSession;
import dev.reeve.host.secret.SecretRedactor;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code exec} and {@code run}: who may, how many at once and for how long. */
final class SessionOperations {
    private interface Start {
        SessionResult with(SessionClient peer) throws IOException, InterruptedException;
    }

    private record Right(AuditLog.Act act, Start start) {}

    private static final Logger LOG = LoggerFactory.getLogger(SessionOperations.class);
    private static final Duration LAST_WAIT = Duration.ofSeconds(3);
    private static final Duration LAUNCH_WAIT = Duration.ofSeconds(20);
    private static final Duration LAUNCH_POLL = Duration.ofMillis(20);

    private final Parts parts;
    private final SessionGrants<Right> grants = new SessionGrants<>();
    private final OpenSessions open = new OpenSessions();

    SessionOperations(Parts parts) {
        this.parts = parts;
    }

    int count() {
        return open.count();
    }

    /** Gives them a moment to be cleared away and audited. The next agent does that for any that take longer. */
    void endAll() throws InterruptedException {
        await(open.end(_ -> true, "the agent is stopping"), LAST_WAIT);
    }

    /** Those of exec end with their services. */
    void endOneOffs(String project) throws InterruptedException {
        await(
                open.end(
                        act -> act.action().equals("run") && project.equals(act.project()),
                        "its project is going down"),
                parts.settings().maxSessionTime());
    }

    private static void await(Future<?> ending, Duration limit) throws InterruptedException {
        try {
            ending.get(limit.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException | ExecutionException late) {
            LOG.warn("some sessions have not ended within {}", Durations.format(limit));
        }
    }

    SessionsApi as(Actor who) {
        return new SessionsApi() {
            @Override
            public Grant grantExec(InstanceId id, Invocation invocation) throws IOException, InterruptedException {
                List<ServiceSpec> specs = parts.loop()
                        .ask((core, _) -> core.supervisor().wanted(id).stream().toList());
                return grant(
                        AuditLog.Act.session(who, "exec", id, invocation, new SpecRedactor(parts.loop(), specs)::apply),
                        () -> exec(id, invocation, who));
            }

            @Override
            public Grant grantRun(
                    Project project,
                    String service,
                    boolean sharesData,
                    Invocation invocation,
                    Map<String, String> environment,
                    AgentApi.Progress progress)
                    throws IOException, InterruptedException {
                InstanceId id = new InstanceId(project.name(), service, 1);
                OneOffRun copy = copyOf(project, id, sharesData, environment, progress);
                UnaryOperator<String> redaction =
                        word -> SecretRedactor.apply(word, copy.secrets().values());
                return grant(
                        AuditLog.Act.session(who, "run", id, invocation, redaction),
                        () -> run(copy, invocation, progress));
            }

            @Override
            public SessionResult attach(String grant, SessionClient peer) throws IOException, InterruptedException {
                return use(who, grant, peer);
            }
        };
    }

    private SessionsApi.Grant grant(AuditLog.Act act, BackgroundTasks.Work<Start> preparation)
            throws IOException, InterruptedException {
        try {
            String token = grants.give(new Right(act, preparation.run()), act.user(), EventLoop.now());
            parts.audit().note(act, AuditLog.Stage.GRANTED, "");
            return new SessionsApi.Grant(
                    token, act.id(), Instant.now().plus(SessionGrants.LIFETIME).truncatedTo(ChronoUnit.MILLIS));
        } catch (RefusedException refused) {
            parts.audit().note(act, AuditLog.Stage.REFUSED, requireNonNull(refused.getMessage()));
            throw refused;
        }
    }

    private Start exec(InstanceId id, Invocation invocation, Actor who) throws InterruptedException {
        awaitLaunch(id);
        Effect.Launch granted = running(id);
        return peer -> {
            if (running(id).run() != granted.run()) {
                throw new RefusedException(ErrorCode.CONFLICT, LogRecord.label(id) + " has restarted since the grant.");
            }
            parts.loop().tell((core, _) -> core.announceSession(id, "exec begun by " + who.user()));
            try {
                return parts.runtime()
                        .exec(granted, invocation, peer, parts.settings().maxSessionTime());
            } finally {
                parts.loop().tell((core, _) -> core.announceSession(id, "exec of " + who.user() + " ended"));
            }
        };
    }

    /** So that {@code exec} can follow {@code up --no-wait} at once. */
    private void awaitLaunch(InstanceId id) throws InterruptedException {
        MonotonicTime deadline = EventLoop.now().plus(LAUNCH_WAIT);
        while (!deadline.hasCome(EventLoop.now())
                && parts.loop().ask((core, _) -> isLaunching(core.supervisor(), id))) {
            Thread.sleep(LAUNCH_POLL);
        }
    }

    private static boolean isLaunching(Supervisor supervisor, InstanceId id) {
        return supervisor.running(id).isEmpty()
                && supervisor
                        .sighting(id)
                        .filter(seen -> seen.state() == InstanceState.STARTING)
                        .isPresent();
    }

    private Effect.Launch running(InstanceId id) throws InterruptedException {
        return parts.loop()
                .ask((core, _) -> core.supervisor().running(id).orElseThrow(() -> {
                    Set<String> _ = ChangeExecutor.existing(core.supervisor(), id.project())
                            .chosen(List.of(id.name()));
                    String state = core.supervisor().views(id.project()).stream()
                            .filter(view -> view.id().equals(id))
                            .map(view -> "is "
                                    + (view.state() == InstanceState.RUNNING
                                            ? "about to stop"
                                            : Values.name(view.state())))
                            .findFirst()
                            .orElse("does not exist");
                    return new RefusedException(
                            ErrorCode.CONFLICT,
                            LogRecord.label(id) + " " + state + ", and exec is only for a running service. `reeve run "
                                    + id.name() + "` starts a one-off copy.");
                }));
    }

    private OneOffRun copyOf(
            Project whole,
            InstanceId id,
            boolean sharesData,
            Map<String, String> environment,
            AgentApi.Progress progress)
            throws IOException, InterruptedException {
        OwnershipCheck guard = OwnershipCheck.admitting(parts, whole, false, progress);
        Project project = parts.installs()
                .forCaller(environment)
                .pin(
                        whole.with(whole.services().stream()
                                .filter(spec -> spec.name().equals(id.name()))
                                .toList()),
                        false,
                        progress);
        try (ImageSession images = parts.containers().store().begin(ImageSession.Wishes.none(environment))) {
            project = new ImageResolver(parts.containers(), images).pin(project, false, progress);
        }
        guard.claimForOneOff(project);
        ServiceSpec spec = project.services().getFirst();
        Map<String, SecretValue> secrets = new HashMap<>();
        for (SecretUse use : spec.provisions().secrets()) {
            SecretSource source = requireNonNull(project.secrets().get(use.name()));
            secrets.put(use.source(), parts.loop().ask((core, _) -> core.vault().valueOf(source)));
        }
        return new OneOffRun(id, spec, secrets, sharesData);
    }

    private Start run(OneOffRun copy, Invocation invocation, AgentApi.Progress progress) {
        InstanceId id = copy.id();
        ServiceSpec spec =
                invocation.command().isEmpty() ? copy.spec() : copy.spec().running(invocation.command());
        List<Finding> findings = new ArrayList<>(parts.checks().runWithoutNetwork(spec));
        findings.addAll(parts.checks().limits(spec));
        findings.stream()
                .filter(finding -> !finding.rejects())
                .forEach(finding -> progress.note(id.name(), finding.describe()));
        Finding.refusal(findings).ifPresent(refusal -> {
            throw new RefusedException(ErrorCode.CONFLICT, id.name() + " could not start: " + refusal.reason());
        });
        return peer ->
                parts.runtime().runOnce(copy, invocation, peer, parts.settings().maxSessionTime());
    }

    private SessionResult use(Actor who, String token, SessionClient peer) throws IOException, InterruptedException {
        Optional<Right> right = grants.take(token, who.user(), EventLoop.now());
        if (right.isEmpty()) {
            String why = "The grant is unknown, used, another user's or over "
                    + Durations.format(SessionGrants.LIFETIME) + " old.";
            parts.audit().note(AuditLog.Act.of(who, "exec", null), AuditLog.Stage.REFUSED, why);
            throw new RefusedException(ErrorCode.FORBIDDEN, why);
        }
        AuditLog.Act act = right.get().act();
        int limit = parts.settings().maxSessions();
        return open.run(parts.audit(), act, limit, () -> right.get().start().with(peer))
                .orElseThrow(() -> {
                    String why = "The limit of " + limit
                            + " sessions at once is reached. End one, or raise exec.max_sessions in agent.yaml.";
                    parts.audit().note(act, AuditLog.Stage.REFUSED, why);
                    return new RefusedException(ErrorCode.UNAVAILABLE, why);
                });
    }
}
