package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.LogRecord;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.SessionResult;
import dev.reeve.api.SessionsApi;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** What is done to running instances on their nodes: signals, and commands inside them. */
record FleetSessions(FleetContext services, FleetUser who) {
    private record Target(String node, String subject) {}

    List<ServiceStatus> kill(Request.Kill ask) throws IOException, InterruptedException {
        Map<String, Set<String>> byNode = services.loop().change((ledger, now) -> {
            Set<String> chosen = ProjectChanges.existing(ledger, ask.project()).chosen(ask.services());
            ProjectSnapshot snapshot = ProjectSnapshot.of(ledger, ask.project());
            Map<String, Set<String>> live = new TreeMap<>();
            snapshot.posts().forEach((id, post) -> {
                if (chosen.contains(id.name()) && post.sighting().run() != null) {
                    live.computeIfAbsent(requireNonNull(snapshot.nodes().get(id)), _ -> new TreeSet<>())
                            .add(id.name());
                }
            });
            List<String> idle = ask.services().stream()
                    .filter(name -> live.values().stream().noneMatch(names -> names.contains(name)))
                    .toList();
            List<String> silent =
                    live.keySet().stream().filter(node -> !ledger.isHeard(node)).toList();
            if (!idle.isEmpty() || !silent.isEmpty()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "No signal was sent, because "
                                + (idle.isEmpty()
                                        ? Values.some(silent) + " is out of contact."
                                        : "nothing of " + Values.some(idle) + " is running."));
            }
            who.audit(
                    ledger,
                    now,
                    "kill",
                    ask.project() + ": " + ask.signal() + " to " + Values.some(List.copyOf(chosen)));
            return live;
        });
        List<ServiceStatus> signalled = new ArrayList<>();
        for (Map.Entry<String, Set<String>> node : byNode.entrySet()) {
            Request.Kill there = new Request.Kill(ask.project(), List.copyOf(node.getValue()), ask.signal());
            Arrays.stream(services.nodeCaller().call(node.getKey(), there, who, CallPeer.NOBODY, ServiceStatus[].class))
                    .forEach(service -> signalled.add(service.on(node.getKey(), null)));
        }
        signalled.sort(Comparator.comparing(ServiceStatus::id));
        return signalled;
    }

    /** The node keeps the grant, so any server can redeem it. It makes one only when a server asks. */
    SessionsApi.Grant grant(Request.GrantExec ask) throws IOException, InterruptedException {
        InstanceId id = ask.id();
        Target target = services.loop().read((ledger, _) -> {
            Set<String> _ = ProjectChanges.existing(ledger, id.project()).chosen(List.of(id.name()));
            ProjectSnapshot snapshot = ProjectSnapshot.of(ledger, id.project());
            String node = Optional.ofNullable(snapshot.nodes().get(id))
                    .orElseThrow(() -> new RefusedException(
                            ErrorCode.CONFLICT,
                            LogRecord.label(id) + " is on no node, and exec is only for a running service."));
            String command = services.vault()
                    .redaction(ledger, snapshot.goals().stream().flatMap(Goal::specs))
                    .apply(String.join(" ", ask.invocation().command()));
            return new Target(node, id.project() + "/" + LogRecord.label(id) + " on " + node + ": " + command);
        });
        SessionsApi.Grant grant =
                services.nodeCaller().call(target.node(), ask, who, CallPeer.NOBODY, SessionsApi.Grant.class);
        who.note(services.loop(), "exec", grant.session() + " " + target.subject(), "granted");
        return new SessionsApi.Grant(
                target.node() + "/" + grant.session() + "/" + grant.grant(), grant.session(), grant.expires());
    }

    SessionResult attach(String grant, CallPeer caller) throws IOException, InterruptedException {
        String[] parts = grant.split("/", 3);
        if (parts.length < 3) {
            throw new RefusedException(ErrorCode.FORBIDDEN, "That is not a grant.");
        }
        String outcome = "failed";
        try {
            SessionResult end = services.nodeCaller()
                    .call(parts[0], new Request.Attach(parts[2]), who, caller, SessionResult.class);
            outcome = "exited with code " + end.code();
            return end;
        } finally {
            boolean _ = Thread.interrupted(); // one whose caller hung up is written down too
            who.note(services.loop(), "exec", parts[1], outcome);
        }
    }
}
