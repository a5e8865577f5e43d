package dev.reeve.server.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.EventQuery;
import dev.reeve.api.Oversight;
import dev.reeve.api.VolumeCopyOperations;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;

/** Hands each call to its operation, if the caller may make it. */
record FleetHandler(FleetContext services, EnrolmentOperations enrolments) {
    Object answer(FleetUser who, Request request, CallPeer caller) throws IOException, InterruptedException {
        if (who.readOnly() && !(request instanceof Request.Reading)) {
            who.note(
                    services.loop(),
                    request.getClass()
                            .getSimpleName()
                            .replaceAll("(?<=.)(?=[A-Z])", "_")
                            .toLowerCase(Locale.ROOT),
                    "",
                    "refused");
            throw new RefusedException(ErrorCode.FORBIDDEN, "The credential " + who.name() + " is read-only.");
        }
        ProjectChanges changes = new ProjectChanges(services, who, caller.progress());
        ProjectQueries queries = new ProjectQueries(services, who);
        FleetSecrets secrets = new FleetSecrets(services, who);
        FleetVolumes volumes = new FleetVolumes(services, who, caller);
        FleetSessions sessions = new FleetSessions(services, who);
        NodeOperations nodes = new NodeOperations(services.loop(), who);
        CredentialOperations people = new CredentialOperations(services, who);
        return switch (request) {
            case Request.Rights _ -> new Oversight.Scope(true, who.readOnly());
            case Request.Projects _ -> queries.projects();
            case Request.Statuses(String project) -> queries.status(project);
            case Request.Graph(String project) -> queries.dependencies(project);
            case Request.Metrics _ -> queries.metrics();
            case Request.Resolutions(String project) -> queries.resolutions(project);
            case Request.Up up -> changes.up(up);
            case Request.Await await -> changes.await(await);
            case Request.Start start ->
                changes.change("start", start.project(), start.mode(), planner -> planner.start(start.services()));
            case Request.Restart restart ->
                changes.change(
                        "restart", restart.project(), restart.mode(), planner -> planner.restart(restart.services()));
            case Request.Stop stop ->
                changes.change(
                        "stop",
                        stop.project(),
                        AgentApi.Mode.WAIT,
                        planner -> planner.stop(stop.services(), stop.force()));
            case Request.Down down -> changes.down(down, volumes);
            case Request.Kill kill -> sessions.kill(kill);
            case Request.Logs logs -> new FleetLogs(services, who, logs, caller).run();
            case Request.Events(EventQuery query) -> new JournalStreams(services.loop()).events(query, caller.sink());
            case Request.Audit(long tail) -> new JournalStreams(services.loop()).audit(tail, caller.sink());
            case Request.Secrets _ -> secrets.list();
            case Request.SetSecret set -> secrets.set(set, caller.progress());
            case Request.RemoveSecret(String name) -> secrets.remove(name);
            case Request.GrantExec grant -> sessions.grant(grant);
            case Request.Attach(String grant) -> sessions.attach(grant, caller);
            case Request.ListVolumes _ -> volumes.list();
            case Request.CreateVolume create -> volumes.make("volume_create", create, create.node(), Boolean.class);
            case Request.Restore restore
            when restore.snapshot() == null ->
                volumes.make("volume_restore", restore, restore.node(), VolumeCopyOperations.Done.class);
            case Request.Restore restore -> volumes.forward("volume_restore", restore, VolumeCopyOperations.Done.class);
            case Request.RemoveVolume remove -> volumes.remove(remove);
            case Request.Snapshot snapshot ->
                volumes.forward("volume_snapshot", snapshot, VolumeCopyOperations.Done.class);
            case Request.RemoveSnapshot remove -> volumes.forward("snapshot_remove", remove, Boolean.class);
            case Request.Backup backup -> volumes.forward("volume_backup", backup, VolumeCopyOperations.Done.class);
            case Request.Nodes _ -> nodes.list();
            case Request.MintToken mint -> enrolments.mint(who, mint);
            case Request.Approve approve -> enrolments.approve(who, approve);
            case Request.Revoke(String node) -> nodes.revoke(node);
            case Request.RemoveNode remove -> nodes.remove(remove);
            case Request.SetNode set -> nodes.set(set);
            case Request.AwaitDrain(String node) -> nodes.awaitDrain(node);
            case Request.Credentials _ -> people.list();
            case Request.CreateCredential create -> people.create(create);
            case Request.RevokeCredential(String name) -> people.revoke(name);
            case Request.RotateAuthority(Duration overlap) -> services.trust().rotate(who, overlap);
        };
    }
}
