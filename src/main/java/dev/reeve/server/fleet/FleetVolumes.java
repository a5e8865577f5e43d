package dev.reeve.server.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.DataItem;
import dev.reeve.api.VolumeInfo;
import dev.reeve.api.change.DataDeletion;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.VolumeRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords.VolumeLocation;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Answers requests about a fleet's volumes. Each volume is on one node, which does the work. */
record FleetVolumes(LedgerLoop loop, NodeCaller nodeCaller, FleetAudit audit, CallContext call) {
    private record Target(String node, boolean isNew) {}

    Reply answer(VolumeRequest<?> request) throws IOException, InterruptedException {
        return switch (request) {
            case VolumeRequest.ListVolumes list -> list.reply(list());
            case VolumeRequest.CreateVolume create -> create.reply(create(create, create.node()));
            case VolumeRequest.Restore restore ->
                restore.reply(restore.snapshot() == null ? create(restore, restore.node()) : forward(restore));
            case VolumeRequest.RemoveVolume remove -> remove.reply(remove(remove));
            case VolumeRequest.Snapshot snapshot -> snapshot.reply(forward(snapshot));
            case VolumeRequest.RemoveSnapshot remove -> remove.reply(forward(remove));
            case VolumeRequest.Backup backup -> backup.reply(forward(backup));
        };
    }

    private List<VolumeInfo> list() throws IOException, InterruptedException {
        List<VolumeLocation> locations = loop.read((ledger, _) -> ledger.volumes.all());
        Set<String> nodes = locations.stream().map(VolumeLocation::node).collect(toSet());
        NodeCaller.Answers<List<VolumeInfo>> answers =
                nodeCaller.callAll(nodes, new VolumeRequest.ListVolumes(), call.caller());
        answers.failures().values().forEach(failure -> call.progress().note("", failure));
        return locations.stream()
                .map(location -> describe(location, answers.given().getOrDefault(location.node(), List.of())))
                .toList();
    }

    /** Uses the node's description of the volume, if it sent one. */
    private static VolumeInfo describe(VolumeLocation location, List<VolumeInfo> onNode) {
        String name = location.name();
        String project = location.project().isEmpty() ? null : location.project();
        return onNode.stream()
                .filter(volume -> volume.name().equals(name))
                .findFirst()
                .orElse(new VolumeInfo(name, project, false, "unknown", "", Instant.EPOCH, List.of(), List.of(), null))
                .on(location.node());
    }

    private <T> T forward(VolumeRequest.OfVolume<T> request) throws IOException, InterruptedException {
        String node = loop.change((ledger, now) -> {
            audit.write(ledger, now, "", "begun");
            return ledger.volumes
                    .find(request.volume())
                    .orElseThrow(() -> Volumes.unknown(request.volume(), ledger.volumes.keys("")))
                    .node();
        });
        return nodeCaller.call(node, request, call.caller(), call);
    }

    /** A new volume goes to the named node, or else to the emptiest one. */
    private <T> T create(VolumeRequest.OfVolume<T> request, @Nullable String named)
            throws IOException, InterruptedException {
        String name = request.volume();
        Target target = loop.change((ledger, now) -> {
            audit.write(ledger, now, "", "begun");
            VolumeLocation known = ledger.volumes.find(name).orElse(null);
            if (known == null) {
                String node = named == null
                        ? emptiest(ledger)
                        : NodeOperations.require(ledger, named).name();
                ledger.volumes.put(name, new VolumeLocation(name, node, ""));
                return new Target(node, true);
            }
            if (named != null && !named.equals(known.node())) {
                throw new RefusedException(
                        ErrorCode.CONFLICT, "The volume " + name + " lives on " + known.node() + ".");
            }
            return new Target(known.node(), false);
        });
        try {
            return nodeCaller.call(target.node(), request, call.caller(), call);
        } catch (RefusedException | InvalidValueException | IOException failure) {
            if (target.isNew()) {
                forgetIfUnused(name);
            }
            throw failure;
        }
    }

    private boolean remove(VolumeRequest.RemoveVolume request) throws IOException, InterruptedException {
        String name = request.volume();
        List<String> users = loop.read((ledger, _) -> usersOf(ledger, name));
        if (!users.isEmpty()) {
            throw Volumes.inUse(name, users);
        }
        forward(request);
        return forgetIfUnused(name);
    }

    /**
     * Deletes the data on every node that has run the project. Data on a node that cannot be reached stays on record.
     */
    DataDeletion deleteDataOf(String project) throws IOException, InterruptedException {
        List<DataItem> items = new ArrayList<>();
        Set<String> failures = new LinkedHashSet<>();
        List<String> nodes = loop.read((ledger, _) -> ledger.dataLocations.under(project + "/").stream()
                .filter(name -> !ledger.isRevoked(name))
                .toList());
        try {
            for (String node : nodes) {
                try {
                    deleteDataOn(node, project, item -> items.add(item.on(node)));
                } catch (RefusedException | IOException failure) {
                    failures.add(String.valueOf(failure.getMessage()));
                }
            }
        } finally {
            loop.change((ledger, now) -> {
                new FleetOwnership(ledger, project).endDeletion();
                deletion(project, items, failures).events(Ledger.instant(now)).forEach(ledger.pendingWrites()::add);
                return true;
            });
        }
        items.addAll(loop.read((ledger, _) -> ledger.volumes.all().stream()
                .filter(volume -> volume.project().equals(project) && ledger.isRevoked(volume.node()))
                .map(volume -> new DataItem(DataItem.Kind.VOLUME, volume.name(), volume.node(), "its node is revoked"))
                .toList()));
        return deletion(project, items, failures);
    }

    private static DataDeletion deletion(String project, List<DataItem> items, Set<String> failures) {
        return new DataDeletion(project, items, failures.isEmpty() ? null : String.join(" ", failures));
    }

    private void deleteDataOn(String node, String project, StreamSink<DataItem> listener)
            throws IOException, InterruptedException {
        loop.change((ledger, now) -> {
            new FleetOwnership(ledger, project).holdForDeletion(now);
            return true;
        });
        ProjectRequest.DeleteData request = new ProjectRequest.DeleteData(project);
        List<String> remaining = nodeCaller.call(
                node, request, call.caller(), CallContext.silent().with(request, listener));
        loop.change((ledger, _) -> {
            if (ledger.goals.keys(project + "/").isEmpty()) {
                ledger.dataLocations.remove(project + "/" + node);
            }
            ledger.volumes.all().stream()
                    .filter(volume -> volume.node().equals(node)
                            && (volume.project().isEmpty() || volume.project().equals(project)))
                    .map(VolumeLocation::name)
                    .filter(name ->
                            !remaining.contains(name) && usersOf(ledger, name).isEmpty())
                    .forEach(ledger.volumes::remove);
            return true;
        });
    }

    private boolean forgetIfUnused(String name) throws IOException, InterruptedException {
        return loop.change((ledger, _) -> {
            if (usersOf(ledger, name).isEmpty()) {
                ledger.volumes.remove(name);
            }
            return true;
        });
    }

    private static List<String> usersOf(Ledger ledger, String name) {
        return ledger.goals.all().stream()
                .filter(goal -> goal.specs()
                        .flatMap(spec -> FleetSpecs.volumes(spec).stream())
                        .anyMatch(volume -> volume.name().equals(name)))
                .map(goal -> ProjectSnapshot.key(goal.id()))
                .toList();
    }

    private static String emptiest(Ledger ledger) {
        return ledger.nodeUsage()
                .emptiestFirst()
                .filter(node -> ledger.isConnected(node) && !ledger.isDraining(node))
                .findFirst()
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.UNAVAILABLE, "No node is ready for a volume. See `reeve node ls`."));
    }
}
