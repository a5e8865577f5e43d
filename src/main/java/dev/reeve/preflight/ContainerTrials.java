package dev.reeve.preflight;

import static java.util.stream.Collectors.joining;

import dev.reeve.firewall.Obstacles;
import dev.reeve.image.BuildahVersion;
import dev.reeve.linux.AppArmorPolicy;
import dev.reeve.network.Forwarding;
import dev.reeve.network.Networks;
import dev.reeve.realm.Crun;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.container.AppArmor;
import dev.reeve.runtime.container.ContainerNeeds;
import dev.reeve.runtime.container.TrialContainer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The doctor's trials of what containers need. */
record ContainerTrials(Realm realm) {
    Diagnosis containers(String name, Path folder) throws IOException, InterruptedException {
        Crun crun = new Crun(realm);
        Optional<String> objection = crun.objection();
        objection = objection.isPresent() ? objection : new ContainerNeeds(realm).tryRoot(folder);
        objection = objection.isPresent() ? objection : new TrialContainer(realm).run(folder);
        return Diagnosis.of(
                name,
                objection,
                objection.isPresent()
                        ? ""
                        : crun.describe() + " ran a trial container" + (Realm.isRootless() ? ", without root" : ""));
    }

    Diagnosis apparmor(String name) throws IOException, InterruptedException {
        if (!AppArmorPolicy.isEnabled()) {
            return Diagnosis.ok(name, "this machine has no AppArmor");
        }
        return Diagnosis.of(
                name,
                new AppArmor(realm).load().map(why -> "containers run without a profile, because " + why),
                "containers run under the profile " + AppArmor.PROFILE);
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

    Diagnosis builds(String name) throws IOException, InterruptedException {
        Optional<String> absence = realm.tools().objectionTo("buildah");
        if (absence.isPresent()) {
            return Diagnosis.of(name, absence, "");
        }
        BuildahVersion version = BuildahVersion.of(realm);
        return Diagnosis.of(name, version.shortcomings(), version + " is there for `build`");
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
                        : "bridges and nftables");
    }

    Diagnosis forwarding(String name) throws IOException, InterruptedException {
        if (Realm.isRootless()) {
            return Diagnosis.ok(name, "this user's containers need none from the host");
        }
        String bridges = Networks.bridgesOf(realm.facilities().home().hash());
        Obstacles obstacles = Obstacles.foresee(realm);
        String firewalls = obstacles.firewalls().isEmpty()
                ? "no other tool's rules drop containers' packets"
                : "Reeve lets containers' packets through " + String.join(" and ", obstacles.firewalls());
        String router = Forwarding.hostIsRouter()
                ? "; net.ipv4.ip_forward is 1, which Reeve does not need, so the host may route for its neighbours too"
                : "";
        return Diagnosis.of(name, obstacles.toContainers(bridges, false), firewalls + router);
    }
}
