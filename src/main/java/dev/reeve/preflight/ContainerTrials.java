package dev.reeve.preflight;

import static java.util.stream.Collectors.joining;

import dev.reeve.firewall.Obstacles;
import dev.reeve.network.Networks;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.container.ContainerNeeds;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The doctor's trials of what containers need. */
record ContainerTrials(Realm realm) {
    Diagnosis containers(String name, Path folder) throws IOException, InterruptedException {
        Optional<String> objection = realm.tools().objectionTo("crun");
        objection = objection.isPresent() ? objection : new ContainerNeeds(realm).tryRoot(folder);
        return Diagnosis.of(
                name,
                objection,
                objection.isPresent()
                        ? ""
                        : realm.plainly("crun", "--version")
                                        .run()
                                        .lines()
                                        .findFirst()
                                        .orElse("crun")
                                + (Realm.isRootless() ? ", without root" : ""));
    }

    Diagnosis users(String name) {
        return Diagnosis.of(
                name,
                Optional.of(ContainerNeeds.ONE_USER).filter(_ -> !realm.hasManyUsers()),
                "a container can have any user");
    }

    Diagnosis init(String name) {
        return Diagnosis.of(name, new ContainerNeeds(realm).objectionToInit(), "for `init: true`");
    }

    Diagnosis builds(String name) {
        return Diagnosis.of(name, realm.tools().objectionTo("buildah"), "Buildah is there for `build`");
    }

    Diagnosis networks(String name) {
        List<String[]> objections = new ContainerNeeds(realm)
                .objectionsToNetworks().stream()
                        .map(objection -> objection.split("; ", 2))
                        .toList();
        return Diagnosis.of(
                name,
                Optional.of(objections.stream().map(halves -> halves[0]).collect(joining(", ")) + "; "
                                + objections.stream().map(halves -> halves[1]).collect(joining(", ")))
                        .filter(_ -> !objections.isEmpty()),
                Realm.isRootless()
                        ? "bridges in a namespace of this user's, behind slirp4netns"
                        : "bridges, nftables and dnsmasq");
    }

    Diagnosis forwarding(String name) throws IOException, InterruptedException {
        if (Realm.isRootless()) {
            return Diagnosis.ok(name, "this user's containers need none from the host");
        }
        String bridges = Networks.bridgesOf(realm.facilities().home().hash());
        Obstacles obstacles = Obstacles.foresee(realm);
        return Diagnosis.of(
                name,
                obstacles.toContainers(bridges, false),
                obstacles.firewalls().isEmpty()
                        ? "no other tool's rules drop containers' packets"
                        : "Reeve lets containers' packets through " + String.join(" and ", obstacles.firewalls()));
    }
}
