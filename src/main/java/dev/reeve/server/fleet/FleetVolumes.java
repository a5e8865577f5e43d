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
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Answers requests about a fleet's volumes. Each volume is on one node, which does the work. */
record FleetVolumes(LedgerLoop loop, NodeCaller nodeCaller, FleetAudit audit, CallContext call) {
    private record Housed(String node, boolean isNew) {}

    Reply answer(VolumeRequest<?> request) throws IOException, InterruptedException {
        return switch (request) {
            case VolumeRequest.ListVolumes list -> list.reply(list());
            case VolumeRequest.CreateVolume create -> create.reply(make(create, create.node()));
            case VolumeRequest.Restore restore ->
                restore.reply(restore.snapshot() == null ? make(restore, restore.node()) : forward(restore));
            case VolumeRequest.RemoveVolume remove -> remove.reply(remove(remove));
            case VolumeRequest.Snapshot snapshot -> snapshot.reply(forward(snapshot));
            case VolumeRequest.RemoveSnapshot remove -> remove.reply(forward(remove));
            case VolumeRequest.Backup backup -> backup.reply(forward(backup));
        };
    }

    private List<VolumeInfo> list() throws IOException, InterruptedException {
        List<LedgerRecords.VolumeLocation> homes = loop.read((ledger, _) -> ledger.volumes.all());
        NodeCaller.Answers<List<VolumeInfo>> answers = nodeCaller.callAll(
                homes.stream().map(LedgerRecords.VolumeLocation::node).collect(toSet()),
                new VolumeRequest.ListVolumes(),
                call.caller());
        answers.failures().values().forEach(failure -> call.progress().note("", failure));
        return homes.stream()
                .map(home -> answers.given().getOrDefault(home.node(), List.of()).stream()
                        .filter(volume -> volume.name().equals(home.name()))
                        .findFirst()
                        .orElse(new VolumeInfo(
                                home.name(),
                                home.project().isEmpty() ? null : home.project(),
                                false,
                                "unknown",
                                "",
                                Instant.EPOCH,
                                List.of(),
                                List.of(),
                                null))
                        .on(home.node()))
                .toList();
    }

    private <T> T forward(VolumeRequest.OfVolume<T> request) throws IOException, InterruptedException {
        String node = loop.change((ledger, now) -> {
            audit.write(ledger, now, "", "begun");
            return home(ledger, request.volume()).node();
        });
        return nodeCaller.call(node, request, call.caller(), call);
    }

    /** A new volume goes to the named node, or else to the emptiest one. */
    private <T> T make(VolumeRequest.OfVolume<T> request, @Nullable String named)
            throws IOException, InterruptedException {
        String name = request.volume();
        Housed housed = loop.change((ledger, now) -> {
            audit.write(ledger, now, "", "begun");
            Optional<LedgerRecords.VolumeLocation> known = ledger.volumes.find(name);
            if (known.isPresent() && named != null && !named.equals(known.get().node())) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "The volume " + name + " lives on " + known.get().node() + ".");
            }
            String node = known.map(LedgerRecords.VolumeLocation::node)
                    .orElseGet(() -> named != null
                            ? NodeOperations.require(ledger, named).name()
                            : emptiest(ledger));
            ledger.volumes.put(name, known.orElse(new LedgerRecords.VolumeLocation(name, node, "")));
            return new Housed(node, known.isEmpty());
        });
        try {
            return nodeCaller.call(housed.node(), request, call.caller(), call);
        } catch (RefusedException | InvalidValueException | IOException failure) {
            if (housed.isNew()) {
                forget(ledger -> usersOf(ledger, name).isEmpty() ? List.of(name) : List.of());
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
        return forget(ledger -> usersOf(ledger, name).isEmpty() ? List.of(name) : List.of());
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
                deletion(project, items, failures).events(Fleet.instant(now)).forEach(ledger.pendingWrites()::add);
                return true;
            });
        }
        loop.read((ledger, _) -> ledger.volumes.all().stream()
                        .filter(home -> home.project().equals(project) && ledger.isRevoked(home.node()))
                        .toList())
                .forEach(home ->
                        items.add(new DataItem(DataItem.Kind.VOLUME, home.name(), home.node(), "its node is revoked")));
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
        List<String> left = nodeCaller.call(
                node, request, call.caller(), CallContext.silent().with(request, listener));
        forget(ledger -> {
            if (ledger.goals.keys(project + "/").isEmpty()) {
                ledger.dataLocations.remove(project + "/" + node);
            }
            return ledger.volumes.all().stream()
                    .filter(home -> home.node().equals(node)
                            && (home.project().isEmpty() || home.project().equals(project)))
                    .map(LedgerRecords.VolumeLocation::name)
                    .filter(name ->
                            !left.contains(name) && usersOf(ledger, name).isEmpty())
                    .toList();
        });
    }

    private boolean forget(Function<Ledger, List<String>> names) throws IOException, InterruptedException {
        return loop.change((ledger, _) -> {
            names.apply(ledger).forEach(ledger.volumes::remove);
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

    private static LedgerRecords.VolumeLocation home(Ledger ledger, String name) {
        return ledger.volumes.find(name).orElseThrow(() -> Volumes.unknown(name, ledger.volumes.keys("")));
    }

    private static String emptiest(Ledger ledger) {
        for (String node : ledger.nodeUsage().emptiestFirst()) {
            if (ledger.isConnected(node)
                    && !NodeOperations.require(ledger, node).wishes().draining()) {
                return node;
            }
        }
        throw new RefusedException(ErrorCode.UNAVAILABLE, "No node is ready for a volume. See `reeve node ls`.");
    }
}
