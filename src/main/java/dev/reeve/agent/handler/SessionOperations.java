package dev.reeve.agent.handler;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.loop.AgentState;
import dev.reeve.agent.loop.AgentTransaction;
import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.loop.SpecRedactor;
import dev.reeve.api.Invocation;
import dev.reeve.api.LogRecord;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionGrant;
import dev.reeve.api.SessionResult;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Caller;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.driver.OneOffRun;
import dev.reeve.driver.ServiceRuntime;
import dev.reeve.host.secret.SecretRedactor;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers {@code exec} and {@code run}, and limits who may attach, how many sessions run at once, and for how long. */
public final class SessionOperations {
    private interface Start {
        SessionResult with(SessionClient peer) throws IOException, InterruptedException;
    }

    private record Granted(AuditLog.Action act, Start start) {}

    private static final Logger LOG = LoggerFactory.getLogger(SessionOperations.class);
    private static final Duration LAST_WAIT = Duration.ofSeconds(3);
    private static final Duration LAUNCH_WAIT = Duration.ofSeconds(20);
    private static final Duration LAUNCH_POLL = Duration.ofMillis(20);

    private final EventLoop loop;
    private final ServiceRuntime runtime;
    private final OneOffPreparer oneOffs;
    private final AuditLog audit;
    private final AgentSettings settings;

    private final SessionGrants<Granted> grants = new SessionGrants<>();
    private final OpenSessions open = new OpenSessions();

    public SessionOperations(
            EventLoop loop, ServiceRuntime runtime, OneOffPreparer oneOffs, AuditLog audit, AgentSettings settings) {
        this.loop = loop;
        this.runtime = runtime;
        this.oneOffs = oneOffs;
        this.audit = audit;
        this.settings = settings;
    }

    int count() {
        return open.count();
    }

    /**
     * Waits briefly for the sessions to be cleaned up and audited. The next agent does that for any that take longer.
     */
    public void endAll() throws InterruptedException {
        await(open.end(_ -> true, "the agent is stopping"), LAST_WAIT);
    }

    /** Sessions of {@code exec} are not included, because they end with their services. */
    void endOneOffs(String project) throws InterruptedException {
        await(
                open.end(
                        act -> act.action().equals("run") && project.equals(act.project()),
                        "its project is going down"),
                settings.maxSessionTime());
    }

    private static void await(Future<?> ending, Duration limit) throws InterruptedException {
        if (!BackgroundTasks.awaitDone(ending, limit)) {
            LOG.warn("some sessions have not ended within {}", Durations.format(limit));
        }
    }

    Reply answer(SessionRequest<?> request, CallContext call) throws IOException, InterruptedException {
        return switch (request) {
            case SessionRequest.GrantExec exec -> exec.reply(grantExec(exec, call.caller()));
            case SessionRequest.GrantRun run -> run.reply(grantRun(run, call));
            case SessionRequest.Attach attach -> attach.reply(use(call.caller(), attach.grant(), call.streams()));
        };
    }

    private SessionGrant grantExec(SessionRequest.GrantExec request, Caller who)
            throws IOException, InterruptedException {
        List<ServiceSpec> specs = loop.call(
                (state, _) -> state.supervisor().wanted(request.id()).stream().toList());
        SpecRedactor redactor = new SpecRedactor(loop.ref(AgentState::vault), specs);
        return grant(
                AuditLog.Action.session(
                        who, request.auditAction(), request.id(), request.invocation(), redactor::apply),
                () -> exec(request.id(), request.invocation(), who));
    }

    private SessionGrant grantRun(SessionRequest.GrantRun request, CallContext call)
            throws IOException, InterruptedException {
        OneOffRun copy = oneOffs.prepare(request, call.progress());
        UnaryOperator<String> redaction =
                word -> SecretRedactor.apply(word, copy.secrets().values());
        return grant(
                AuditLog.Action.session(
                        call.caller(), request.auditAction(), copy.id(), request.invocation(), redaction),
                () -> {
                    oneOffs.check(copy, request.invocation(), call.progress());
                    return peer -> runtime.runOnce(copy, request.invocation(), peer, settings.maxSessionTime());
                });
    }

    private SessionGrant grant(AuditLog.Action act, BackgroundTasks.Work<Start> preparation)
            throws IOException, InterruptedException {
        try {
            String token = grants.issue(new Granted(act, preparation.run()), act.user(), EventLoop.now());
            audit.write(act, AuditLog.Stage.GRANTED, "");
            return new SessionGrant(
                    token, act.id(), Instant.now().plus(SessionGrants.LIFETIME).truncatedTo(ChronoUnit.MILLIS));
        } catch (RefusedException refused) {
            audit.write(act, AuditLog.Stage.REFUSED, requireNonNull(refused.getMessage()));
            throw refused;
        }
    }

    private Start exec(InstanceId id, Invocation invocation, Caller who) throws InterruptedException {
        awaitLaunch(id);
        Effect.Launch granted = running(id);
        return peer -> {
            if (running(id).run() != granted.run()) {
                throw new RefusedException(ErrorCode.CONFLICT, LogRecord.label(id) + " has restarted since the grant.");
            }
            loop.submit((state, _) -> state.addSessionEvent(id, "exec begun by " + who.user()));
            try {
                return runtime.exec(granted, invocation, peer, settings.maxSessionTime());
            } finally {
                loop.submit((state, _) -> state.addSessionEvent(id, "exec of " + who.user() + " ended"));
            }
        };
    }

    /** Lets {@code exec} follow {@code up --no-wait} immediately. */
    private void awaitLaunch(InstanceId id) throws InterruptedException {
        MonotonicTime deadline = EventLoop.now().plus(LAUNCH_WAIT);
        while (!deadline.hasCome(EventLoop.now()) && loop.call((state, _) -> isLaunching(state.supervisor(), id))) {
            Thread.sleep(LAUNCH_POLL);
        }
    }

    private static boolean isLaunching(Supervisor supervisor, InstanceId id) {
        return supervisor.running(id).isEmpty()
                && supervisor
                        .report(id)
                        .filter(seen -> seen.state() == InstanceState.STARTING)
                        .isPresent();
    }

    private Effect.Launch running(InstanceId id) throws InterruptedException {
        return loop.call((state, _) -> state.supervisor().running(id).orElseThrow(() -> {
            Set<String> _ =
                    AgentTransaction.rehearsal(state).existing(id.project()).chosen(List.of(id.name()));
            String condition = state.supervisor().views(id.project()).stream()
                    .filter(view -> view.id().equals(id))
                    .map(view -> "is "
                            + (view.state() == InstanceState.RUNNING ? "about to stop" : Values.name(view.state())))
                    .findFirst()
                    .orElse("does not exist");
            return new RefusedException(
                    ErrorCode.CONFLICT,
                    LogRecord.label(id) + " " + condition + ", and exec is only for a running service. `reeve run "
                            + id.name() + "` starts a one-off copy.");
        }));
    }

    private SessionResult use(Caller who, String token, SessionClient peer) throws IOException, InterruptedException {
        Optional<Granted> granted = grants.redeem(token, who.user(), EventLoop.now());
        if (granted.isEmpty()) {
            String why = "The grant is unknown, used, another user's or over "
                    + Durations.format(SessionGrants.LIFETIME) + " old.";
            audit.write(AuditLog.Action.of(who, "exec", null), AuditLog.Stage.REFUSED, why);
            throw new RefusedException(ErrorCode.FORBIDDEN, why);
        }
        AuditLog.Action act = granted.get().act();
        int limit = settings.maxSessions();
        return open.run(audit, act, limit, () -> granted.get().start().with(peer))
                .orElseThrow(() -> {
                    String why = "The limit of " + limit
                            + " sessions at once is reached. End one, or raise exec.max_sessions in agent.yaml.";
                    audit.write(act, AuditLog.Stage.REFUSED, why);
                    return new RefusedException(ErrorCode.UNAVAILABLE, why);
                });
    }
}
