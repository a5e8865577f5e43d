package dev.reeve.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.EventQuery;
import dev.reeve.api.Oversight;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.volume.Copies;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;

/** Hands each call to its operation, if the caller may make it. */
record Operations(Services services, Enrolments enrolments) {
    Object answer(Operator who, Ask ask, Party caller) throws IOException, InterruptedException {
        if (who.readOnly() && !(ask instanceof Ask.Reading)) {
            who.note(
                    services.hub(),
                    ask.getClass()
                            .getSimpleName()
                            .replaceAll("(?<=.)(?=[A-Z])", "_")
                            .toLowerCase(Locale.ROOT),
                    "",
                    "refused");
            throw new RefusedException(
                    RefusedException.Kind.FORBIDDEN, "The credential " + who.name() + " is read-only.");
        }
        ProjectChanges changes = new ProjectChanges(services, who, caller.progress());
        Sights sights = new Sights(services, who);
        FleetSecrets secrets = new FleetSecrets(services, who);
        FleetVolumes volumes = new FleetVolumes(services, who, caller);
        FleetSessions sessions = new FleetSessions(services, who);
        Nodes nodes = new Nodes(services.hub(), who);
        People people = new People(services, who);
        return switch (ask) {
            case Ask.Rights _ -> new Oversight.Scope(true, who.readOnly());
            case Ask.Projects _ -> sights.projects();
            case Ask.Statuses(String project) -> sights.status(project);
            case Ask.Graph(String project) -> sights.dependencies(project);
            case Ask.Metrics _ -> sights.metrics();
            case Ask.Resolutions(String project) -> sights.resolutions(project);
            case Ask.Up up -> changes.up(up);
            case Ask.Await await -> changes.await(await);
            case Ask.Start start ->
                changes.change("start", start.project(), start.mode(), planner -> planner.start(start.services()));
            case Ask.Restart restart ->
                changes.change(
                        "restart", restart.project(), restart.mode(), planner -> planner.restart(restart.services()));
            case Ask.Stop stop ->
                changes.change(
                        "stop",
                        stop.project(),
                        AgentApi.Mode.WAIT,
                        planner -> planner.stop(stop.services(), stop.force()));
            case Ask.Down down -> changes.down(down, volumes);
            case Ask.Kill kill -> sessions.kill(kill);
            case Ask.Logs logs -> new FleetLogs(services, who, logs, caller).run();
            case Ask.Events(EventQuery query) -> new Journals(services.hub()).events(query, caller.feed());
            case Ask.Audit(long tail) -> new Journals(services.hub()).audit(tail, caller.feed());
            case Ask.Secrets _ -> secrets.list();
            case Ask.SetSecret set -> secrets.set(set, caller.progress());
            case Ask.RemoveSecret(String name) -> secrets.remove(name);
            case Ask.GrantExec grant -> sessions.grant(grant);
            case Ask.Attach(String grant) -> sessions.attach(grant, caller);
            case Ask.ListVolumes _ -> volumes.list();
            case Ask.CreateVolume create -> volumes.make("volume_create", create, create.node(), Boolean.class);
            case Ask.Restore restore
            when restore.snapshot() == null ->
                volumes.make("volume_restore", restore, restore.node(), Copies.Done.class);
            case Ask.Restore restore -> volumes.forward("volume_restore", restore, Copies.Done.class);
            case Ask.RemoveVolume remove -> volumes.remove(remove);
            case Ask.Snapshot snapshot -> volumes.forward("volume_snapshot", snapshot, Copies.Done.class);
            case Ask.RemoveSnapshot remove -> volumes.forward("snapshot_remove", remove, Boolean.class);
            case Ask.Backup backup -> volumes.forward("volume_backup", backup, Copies.Done.class);
            case Ask.Nodes _ -> nodes.list();
            case Ask.MintToken mint -> enrolments.mint(who, mint);
            case Ask.Approve approve -> enrolments.approve(who, approve);
            case Ask.Revoke(String node) -> nodes.revoke(node);
            case Ask.RemoveNode remove -> nodes.remove(remove);
            case Ask.SetNode set -> nodes.set(set);
            case Ask.AwaitDrain(String node) -> nodes.awaitDrain(node);
            case Ask.Credentials _ -> people.list();
            case Ask.CreateCredential create -> people.create(create);
            case Ask.RevokeCredential(String name) -> people.revoke(name);
            case Ask.RotateAuthority(Duration overlap) -> services.trust().rotate(who, overlap);
        };
    }
}
