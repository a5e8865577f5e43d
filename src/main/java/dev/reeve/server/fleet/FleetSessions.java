package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.LogRecord;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.SessionGrant;
import dev.reeve.api.SessionResult;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.api.wire.RequestEnvelope;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Forwards signals and {@code exec} sessions to the nodes of running instances. */
record FleetSessions(LedgerLoop loop, FleetVault vault, NodeCaller nodeCaller, FleetAudit audit, CallContext call) {
    private record Target(String node, String subject) {}

    Reply answer(SessionRequest<?> request) throws IOException, InterruptedException {
        return switch (request) {
            case SessionRequest.GrantExec exec -> exec.reply(grant(exec));
            case SessionRequest.Attach attach -> attach.reply(attach(attach.grant()));
            case SessionRequest.GrantRun _ -> throw RequestEnvelope.notForFleet();
        };
    }

    List<ServiceStatus> kill(ProjectRequest.Kill request) throws IOException, InterruptedException {
        Map<String, Set<String>> byNode = loop.change((ledger, now) -> {
            Set<String> chosen = new LedgerTransaction(ledger, vault, now)
                    .existing(request.project())
                    .chosen(request.services());
            ProjectSnapshot snapshot = ProjectSnapshot.of(ledger, request.project());
            Map<String, Set<String>> live = new TreeMap<>();
            snapshot.placements().forEach((id, placed) -> {
                if (chosen.contains(id.name()) && placed.report().run() != null) {
                    live.computeIfAbsent(requireNonNull(snapshot.nodes().get(id)), _ -> new TreeSet<>())
                            .add(id.name());
                }
            });
            request.requireRunning(live.values().stream().flatMap(Set::stream).toList());
            List<String> silent = live.keySet().stream()
                    .filter(node -> !ledger.isConnected(node))
                    .toList();
            if (!silent.isEmpty()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "No signal was sent, because " + Values.listAbbreviated(silent) + " is out of contact.");
            }
            audit.write(ledger, now, ": " + request.signal() + " to " + Values.listAbbreviated(List.copyOf(chosen)));
            return live;
        });
        List<ServiceStatus> signalled = new ArrayList<>();
        for (Map.Entry<String, Set<String>> node : byNode.entrySet()) {
            ProjectRequest.Kill there =
                    new ProjectRequest.Kill(request.project(), List.copyOf(node.getValue()), request.signal());
            for (ServiceStatus service : nodeCaller.call(node.getKey(), there, call.caller(), CallContext.silent())) {
                signalled.add(service.on(node.getKey(), null));
            }
        }
        signalled.sort(Comparator.comparing(ServiceStatus::id));
        return signalled;
    }

    /** The node keeps the grant, so any server can redeem it. A node issues one only when a server asks. */
    private SessionGrant grant(SessionRequest.GrantExec request) throws IOException, InterruptedException {
        InstanceId id = request.id();
        Target target = loop.read((ledger, now) -> {
            Set<String> _ = new LedgerTransaction(ledger, vault, now)
                    .existing(id.project())
                    .chosen(List.of(id.name()));
            ProjectSnapshot snapshot = ProjectSnapshot.of(ledger, id.project());
            String node = Optional.ofNullable(snapshot.nodes().get(id))
                    .orElseThrow(() -> new RefusedException(
                            ErrorCode.CONFLICT,
                            LogRecord.label(id) + " is on no node, and exec is only for a running service."));
            String command = vault.redaction(ledger, snapshot.goals().stream().flatMap(Goal::specs))
                    .apply(String.join(" ", request.invocation().command()));
            return new Target(node, id.project() + "/" + LogRecord.label(id) + " on " + node + ": " + command);
        });
        SessionGrant grant = nodeCaller.call(target.node(), request, call.caller(), CallContext.silent());
        audit.writeSeparately(grant.session() + " " + target.subject(), "granted");
        return new SessionGrant(
                target.node() + "/" + grant.session() + "/" + grant.grant(), grant.session(), grant.expires());
    }

    private SessionResult attach(String grant) throws IOException, InterruptedException {
        String[] parts = grant.split("/", 3);
        if (parts.length < 3) {
            throw new RefusedException(ErrorCode.FORBIDDEN, "That is not a grant.");
        }
        String outcome = "failed";
        try {
            SessionResult end = nodeCaller.call(parts[0], new SessionRequest.Attach(parts[2]), call.caller(), call);
            outcome = "exited with code " + end.code();
            return end;
        } finally {
            boolean _ = Thread.interrupted(); // a session whose caller disconnected is audited too
            audit.writeSeparately(parts[1], outcome);
        }
    }
}
