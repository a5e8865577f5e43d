package dev.reeve.agent.handler;

import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.node.FleetMembership;
import dev.reeve.agent.preflight.Doctor;
import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.agent.recovery.StateCheck;
import dev.reeve.agent.routing.Router;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.Diagnosis;
import dev.reeve.api.StatusReport;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Reply;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.progress.ConvergenceWait;
import dev.reeve.host.network.Networks;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Answers requests about the agent itself and its machine. */
public record AgentOperations(
        EventLoop loop,
        StatusOperations status,
        HostChecks checks,
        PreflightOperation preflight,
        ChangeExecutor changes,
        SessionOperations sessions,
        Router router,
        Networks networks,
        FleetMembership membership) {
    Reply answer(AgentRequest<?> request, CallContext call) throws IOException, InterruptedException {
        return switch (request) {
            case AgentRequest.CheckHealth health -> health.reply(checkHealth());
            case AgentRequest.Diagnose doctor -> doctor.reply(diagnose(doctor.quick()));
            case AgentRequest.Preflight check -> check.reply(preflight.run(check.manifest()));
            case AgentRequest.Boot boot -> boot.reply(boot());
            case AgentRequest.Halt halt -> halt.reply(halt());
            case AgentRequest.Join join -> join.reply(membership.join(join, call.progress()));
            case AgentRequest.Leave leave -> leave.reply(membership.leave());
        };
    }

    private AgentInfo checkHealth() throws InterruptedException {
        return loop.call((state, _) -> {
            state.checkStore(); // the caller may be about to open it
            return status.info().get();
        });
    }

    private List<Diagnosis> diagnose(boolean quick) throws InterruptedException {
        List<Diagnosis> found = new ArrayList<>();
        loop.call((state, _) -> state.storeGuard().map(StateCheck::diagnose)).ifPresent(found::add);
        found.addAll(Doctor.examine(checks, quick));
        return found;
    }

    private StatusReport boot() throws InterruptedException {
        loop.call((state, now) -> {
            state.boot(now);
            return true;
        });
        return status.status(null);
    }

    private boolean halt() throws IOException, InterruptedException {
        sessions.endAll();
        List<ConvergenceWait.Failure> failures = changes.halt();
        if (!failures.isEmpty()) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    failures.getFirst().id() + " " + failures.getFirst().reason() + ". Then run this again.");
        }
        router.halt();
        networks.halt();
        return true;
    }
}
