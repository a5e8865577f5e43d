package dev.reeve.agent.preflight;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.Diagnosis;
import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.AppArmorPolicy;
import dev.reeve.driver.container.AppArmor;
import dev.reeve.driver.container.ContainerRequirements;
import dev.reeve.driver.container.TrialContainer;
import dev.reeve.host.firewall.BlockedTraffic;
import dev.reeve.host.image.BuildahVersion;
import dev.reeve.host.network.Forwarding;
import dev.reeve.host.network.Networks;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The checks of {@code reeve doctor} that concern containers. */
record ContainerDiagnostics(UserNamespace userNamespace) {
    Diagnosis containers(String name, Path directory) throws IOException, InterruptedException {
        Crun crun = new Crun(userNamespace);
        Optional<Objection> objection = crun.objection();
        objection = objection.isPresent() ? objection : new ContainerRequirements(userNamespace).tryRoot(directory);
        objection = objection.isPresent() ? objection : new TrialContainer(userNamespace).run(directory);
        if (objection.isPresent()) {
            return Diagnosis.missing(name, objection.get());
        }
        String rootless = UserNamespace.isRootless() ? ", without root" : "";
        return Diagnosis.ok(name, crun.describe() + " ran a trial container" + rootless);
    }

    Diagnosis apparmor(String name) throws IOException, InterruptedException {
        if (!AppArmorPolicy.isEnabled()) {
            return Diagnosis.ok(name, "this machine has no AppArmor");
        }
        Optional<Objection> objection = new AppArmor(userNamespace)
                .load()
                .map(why -> why.withCause("containers run without a profile, because " + why.cause()));
        return Diagnosis.of(name, objection, "containers run under the profile " + AppArmor.PROFILE);
    }

    Diagnosis users(String name) {
        return userNamespace.hasManyUsers()
                ? Diagnosis.ok(name, "a container can have any user")
                : Diagnosis.missing(name, ContainerRequirements.ONE_USER);
    }

    Diagnosis init(String name) {
        return Diagnosis.of(name, new ContainerRequirements(userNamespace).objectionToInit(), "for `init: true`");
    }

    Diagnosis builds(String name) throws IOException, InterruptedException {
        Optional<Objection> absence = userNamespace.tools().objectionTo("buildah");
        if (absence.isPresent()) {
            return Diagnosis.of(name, absence, "");
        }
        BuildahVersion version = BuildahVersion.of(userNamespace);
        return Diagnosis.of(name, version.missingFeatures(), version + " is available for `build`");
    }

    Diagnosis networks(String name) {
        List<Objection> objections = new ContainerRequirements(userNamespace).objectionsToNetworks();
        if (!objections.isEmpty()) {
            String causes = objections.stream().map(Objection::cause).collect(joining(", "));
            String remedies = objections.stream().map(Objection::remedy).collect(joining(", "));
            return Diagnosis.missing(name, new Objection(causes, remedies));
        }
        String rootless = "bridges in a namespace of this user's, behind slirp4netns";
        return Diagnosis.ok(name, UserNamespace.isRootless() ? rootless : "bridges and nftables");
    }

    Diagnosis forwarding(String name) throws IOException, InterruptedException {
        if (UserNamespace.isRootless()) {
            return Diagnosis.ok(name, "this user's containers need none from the host");
        }
        String bridges = Networks.bridgesOf(userNamespace.capabilities().home().hash());
        BlockedTraffic blockedTraffic = BlockedTraffic.predict(userNamespace);
        String firewalls = blockedTraffic.firewalls().isEmpty()
                ? "no other tool's rules drop containers' packets"
                : "Reeve lets containers' packets through " + String.join(" and ", blockedTraffic.firewalls());
        String router = Forwarding.isHostRouter()
                ? "; net.ipv4.ip_forward is 1, which Reeve does not need, so the host may route for its neighbours too"
                : "";
        return Diagnosis.of(name, blockedTraffic.toContainers(bridges, false), firewalls + router);
    }
}
