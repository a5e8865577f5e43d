package dev.reeve.server.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.DataItem;
import dev.reeve.api.Event;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The operations on a fleet's volumes. Each lives on one node, which does the work. */
record FleetVolumes(FleetContext services, FleetUser who, CallPeer caller) {
    private record Housed(String node, boolean isNew) {}

    List<Volumes.Info> list() throws IOException, InterruptedException {
        List<LedgerRecords.VolumeHome> homes = services.loop().read((ledger, _) -> ledger.volumes.all());
        NodeCaller.Answers<Volumes.Info[]> answers = services.nodeCaller()
                .ask(
                        homes.stream().map(LedgerRecords.VolumeHome::node).collect(toSet()),
                        new Request.ListVolumes(),
                        who,
                        Volumes.Info[].class);
        answers.failures().values().forEach(failure -> caller.progress().note("", failure));
        return homes.stream()
                .map(home -> Arrays.stream(answers.given().getOrDefault(home.node(), new Volumes.Info[0]))
                        .filter(volume -> volume.name().equals(home.name()))
                        .findFirst()
                        .orElse(new Volumes.Info(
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

    <A extends Request & Request.OfVolume, T> T forward(String action, A ask, Class<T> answer)
            throws IOException, InterruptedException {
        String node = services.loop().change((ledger, now) -> {
            who.audit(ledger, now, action, ask.volume(), "begun");
            return home(ledger, ask.volume()).node();
        });
        return services.nodeCaller().call(node, ask, who, caller, answer);
    }

    /** A volume that is new goes to the node that is named, or else to the emptiest. */
    <A extends Request & Request.OfVolume, T> T make(String action, A ask, @Nullable String named, Class<T> answer)
            throws IOException, InterruptedException {
        String name = Mount.Named.check(ask.volume());
        Housed housed = services.loop().change((ledger, now) -> {
            who.audit(ledger, now, action, name, "begun");
            Optional<LedgerRecords.VolumeHome> known = ledger.volumes.find(name);
            if (known.isPresent() && named != null && !named.equals(known.get().node())) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "The volume " + name + " lives on " + known.get().node() + ".");
            }
            String node = known.map(LedgerRecords.VolumeHome::node)
                    .orElseGet(() -> named != null
                            ? NodeOperations.require(ledger, named).name()
                            : emptiest(ledger));
            ledger.volumes.put(name, known.orElse(new LedgerRecords.VolumeHome(name, node, "")));
            return new Housed(node, known.isEmpty());
        });
        try {
            return services.nodeCaller().call(housed.node(), ask, who, caller, answer);
        } catch (RefusedException | InvalidValueException | IOException failure) {
            if (housed.isNew()) {
                forget(ledger -> usersOf(ledger, name).isEmpty() ? List.of(name) : List.of());
            }
            throw failure;
        }
    }

    boolean remove(Request.RemoveVolume ask) throws IOException, InterruptedException {
        String name = ask.volume();
        List<String> users = services.loop().read((ledger, _) -> usersOf(ledger, name));
        if (!users.isEmpty()) {
            throw Volumes.inUse(name, users);
        }
        forward("volume_remove", ask, Boolean.class);
        return forget(ledger -> usersOf(ledger, name).isEmpty() ? List.of(name) : List.of());
    }

    /** On every node that has had the project. Returns what went and what was kept. What a node could not be asked to delete stays known. */
    List<DataItem> deleteDataOf(String project) throws IOException, InterruptedException {
        List<DataItem> items = new ArrayList<>();
        Set<String> failures = new LinkedHashSet<>();
        List<String> nodes = services.loop()
                .read((ledger, _) -> ledger.traces.under(project + "/").stream()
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
            services.loop().change((ledger, now) -> {
                new FleetOwnership(ledger, project).endDeletion();
                items.stream()
                        .filter(item -> !item.wasKept())
                        .forEach(item -> ledger.pendingWrites()
                                .add(Event.about(
                                                project,
                                                0,
                                                Fleet.instant(now),
                                                Event.Type.DATA_DELETED,
                                                item.describe() + " deleted")
                                        .at(0, item.node())));
                return true;
            });
        }
        services.loop()
                .read((ledger, _) -> ledger.volumes.all().stream()
                        .filter(home -> home.project().equals(project) && ledger.isRevoked(home.node()))
                        .toList())
                .forEach(home ->
                        items.add(new DataItem(DataItem.Kind.VOLUME, home.name(), home.node(), "its node is revoked")));
        if (!failures.isEmpty()) {
            throw DataItem.incomplete(project, items, String.join(" ", failures));
        }
        return items;
    }

    private void deleteDataOn(String node, String project, StreamSink<DataItem> listener)
            throws IOException, InterruptedException {
        services.loop().change((ledger, now) -> {
            new FleetOwnership(ledger, project).holdForDeletion(now);
            return true;
        });
        CallPeer party = CallPeer.of(listener, DataItem.class, AgentApi.Progress.NONE);
        Set<String> left =
                Set.of(services.nodeCaller().call(node, new Request.Down(project, true), who, party, String[].class));
        forget(ledger -> {
            if (ledger.goals.keys(project + "/").isEmpty()) {
                ledger.traces.remove(project + "/" + node);
            }
            return ledger.volumes.all().stream()
                    .filter(home -> home.node().equals(node)
                            && (home.project().isEmpty() || home.project().equals(project)))
                    .map(LedgerRecords.VolumeHome::name)
                    .filter(name ->
                            !left.contains(name) && usersOf(ledger, name).isEmpty())
                    .toList();
        });
    }

    private boolean forget(Function<Ledger, List<String>> names) throws IOException, InterruptedException {
        return services.loop().change((ledger, _) -> {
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

    private static LedgerRecords.VolumeHome home(Ledger ledger, String name) {
        return ledger.volumes.find(name).orElseThrow(() -> Volumes.unknown(name, ledger.volumes.keys("")));
    }

    private static String emptiest(Ledger ledger) {
        for (String node : ledger.occupancy().emptiestFirst()) {
            if (ledger.isHeard(node)
                    && !NodeOperations.require(ledger, node).wishes().draining()) {
                return node;
            }
        }
        throw new RefusedException(ErrorCode.UNAVAILABLE, "No node is ready for a volume. See `reeve node ls`.");
    }
}
