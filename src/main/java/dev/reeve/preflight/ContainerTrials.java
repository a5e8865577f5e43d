package dev.reeve.preflight;

import static java.util.stream.Collectors.joining;

import dev.reeve.manifest.spec.Values;
import dev.reeve.network.Firewalls;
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
        List<String> chains = Firewalls.dropping(realm, "forward");
        return Diagnosis.of(
                name,
                Optional.of(
                                Values.some(chains)
                                        + " drops forwarded packets, as Docker's and ufw's do, so containers reach neither each other nor the outside; "
                                        + "accept packets from and to interfaces named rv* there, like `iptables -I FORWARD -i rv+ -j ACCEPT` and the same with -o")
                        .filter(_ -> !chains.isEmpty()),
                "no other tool's policy drops forwarded packets");
    }
}
