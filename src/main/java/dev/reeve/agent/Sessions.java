package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.LogRecord;
import dev.reeve.api.SessionsApi;
import dev.reeve.image.ImageWork;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.State;
import dev.reeve.lifecycle.Supervisor;
import dev.reeve.linux.Tasks;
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
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.SessionEnd;
import dev.reeve.secret.Redaction;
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
final class Sessions {
    private interface Start {
        SessionEnd with(Attached peer) throws IOException, InterruptedException;
    }

    private record Right(Audit.Act act, Start start) {}

    private static final Logger LOG = LoggerFactory.getLogger(Sessions.class);
    private static final Duration LAST_WAIT = Duration.ofSeconds(3);
    private static final Duration LAUNCH_WAIT = Duration.ofSeconds(20);
    private static final Duration LAUNCH_POLL = Duration.ofMillis(20);

    private final Parts parts;
    private final Grants<Right> grants = new Grants<>();
    private final OpenSessions open = new OpenSessions();

    Sessions(Parts parts) {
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
                        Audit.Act.session(who, "exec", id, invocation, new Redactor(parts.loop(), specs)::apply),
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
                OneOff copy = copyOf(project, id, sharesData, environment, progress);
                UnaryOperator<String> redaction =
                        word -> Redaction.apply(word, copy.secrets().values());
                return grant(
                        Audit.Act.session(who, "run", id, invocation, redaction),
                        () -> run(copy, invocation, progress));
            }

            @Override
            public SessionEnd attach(String grant, Attached peer) throws IOException, InterruptedException {
                return use(who, grant, peer);
            }
        };
    }

    private SessionsApi.Grant grant(Audit.Act act, Tasks.Work<Start> preparation)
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

    private Start exec(InstanceId id, Invocation invocation, Actor who) throws InterruptedException {
        awaitLaunch(id);
        Effect.Launch granted = running(id);
        return peer -> {
            if (running(id).run() != granted.run()) {
                throw new RefusedException(
                        RefusedException.Kind.CONFLICT, LogRecord.label(id) + " has restarted since the grant.");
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
        Moment deadline = Loop.now().plus(LAUNCH_WAIT);
        while (!deadline.hasCome(Loop.now()) && parts.loop().ask((core, _) -> isLaunching(core.supervisor(), id))) {
            Thread.sleep(LAUNCH_POLL);
        }
    }

    private static boolean isLaunching(Supervisor supervisor, InstanceId id) {
        return supervisor.running(id).isEmpty()
                && supervisor
                        .sighting(id)
                        .filter(seen -> seen.state() == State.STARTING)
                        .isPresent();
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

    private OneOff copyOf(
            Project whole,
            InstanceId id,
            boolean sharesData,
            Map<String, String> environment,
            AgentApi.Progress progress)
            throws IOException, InterruptedException {
        OwnerGuard guard = OwnerGuard.admitting(parts, whole, false, progress);
        Project project = parts.installs()
                .forCaller(environment)
                .pin(
                        whole.with(whole.services().stream()
                                .filter(spec -> spec.name().equals(id.name()))
                                .toList()),
                        false,
                        progress);
        try (ImageWork images = parts.containers().store().begin(ImageWork.Wishes.none(environment))) {
            project = new ImagePins(parts.containers(), images).pin(project, false, progress);
        }
        guard.claimForOneOff(project);
        ServiceSpec spec = project.services().getFirst();
        Map<String, SecretValue> secrets = new HashMap<>();
        for (SecretUse use : spec.provisions().secrets()) {
            SecretSource source = requireNonNull(project.secrets().get(use.name()));
            secrets.put(use.source(), parts.loop().ask((core, _) -> core.vault().valueOf(source)));
        }
        return new OneOff(id, spec, secrets, sharesData);
    }

    private Start run(OneOff copy, Invocation invocation, AgentApi.Progress progress) {
        InstanceId id = copy.id();
        ServiceSpec spec =
                invocation.command().isEmpty() ? copy.spec() : copy.spec().running(invocation.command());
        List<Finding> findings = new ArrayList<>(parts.checks().runWithoutNetwork(spec));
        findings.addAll(parts.checks().limits(spec));
        findings.stream()
                .filter(finding -> !finding.rejects())
                .forEach(finding -> progress.note(id.name(), finding.describe()));
        Finding.refusal(findings).ifPresent(refusal -> {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT, id.name() + " could not start: " + refusal.reason());
        });
        return peer ->
                parts.runtime().runOnce(copy, invocation, peer, parts.settings().maxSessionTime());
    }

    private SessionEnd use(Actor who, String token, Attached peer) throws IOException, InterruptedException {
        Optional<Right> right = grants.take(token, who.user(), Loop.now());
        if (right.isEmpty()) {
            String why =
                    "The grant is unknown, used, another user's or over " + Durations.format(Grants.LIFETIME) + " old.";
            parts.audit().note(Audit.Act.of(who, "exec", null), Audit.Stage.REFUSED, why);
            throw new RefusedException(RefusedException.Kind.FORBIDDEN, why);
        }
        Audit.Act act = right.get().act();
        int limit = parts.settings().maxSessions();
        return open.run(parts.audit(), act, limit, () -> right.get().start().with(peer))
                .orElseThrow(() -> {
                    String why = "The limit of " + limit
                            + " sessions at once is reached. End one, or raise exec.max_sessions in agent.yaml.";
                    parts.audit().note(act, Audit.Stage.REFUSED, why);
                    return new RefusedException(RefusedException.Kind.UNAVAILABLE, why);
                });
    }
}
