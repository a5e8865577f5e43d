package dev.reeve.driver.container;

import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.shim.LaunchFailure;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.RuntimeSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Checks that the host has what containers need. */
public record ContainerRequirements(UserNamespace userNamespace) {
    public static final Objection ONE_USER = new Objection(
            "this user's containers can only run as root",
            "give the user ranges in /etc/subuid and /etc/subgid, and install the package uidmap");

    private static final Path TUN = Path.of("/dev/net/tun");

    /** Finds the program for {@code init: true}. It must be statically linked, because it runs inside the image. */
    Path init() throws IOException {
        return userNamespace.tools().realPath(initName());
    }

    private String initName() {
        return Stream.of("catatonit", "tini-static", "docker-init")
                .filter(name -> userNamespace.tools().find(name).isPresent())
                .findFirst()
                .orElse("catatonit");
    }

    /** These checks are quick enough to run at every start. */
    public List<Objection> objectionsTo(RuntimeSpec.FromImage runtime) {
        ContainerSpec container = runtime.container();
        boolean usesCrun = runtime instanceof RuntimeSpec.Container;
        List<Objection> problems = new ArrayList<>();
        if (usesCrun) {
            new Crun(userNamespace).objection().ifPresent(problems::add);
        }
        if (container.networking().mode() == Networking.Mode.NETWORKS) {
            problems.addAll(objectionsToNetworks());
        }
        if (usesCrun && container.init()) {
            objectionToInit().ifPresent(problems::add);
        }
        return problems;
    }

    public Optional<Objection> objectionToInit() {
        return userNamespace.tools().objectionTo(initName());
    }

    public List<Objection> objectionsToNetworks() {
        List<Objection> problems = new ArrayList<>();
        List<String> tools = UserNamespace.isRootless() ? List.of("ip", "nft", "slirp4netns") : List.of("ip", "nft");
        tools.forEach(tool -> userNamespace.tools().objectionTo(tool).ifPresent(problems::add));
        if (UserNamespace.isRootless() && !(Files.isReadable(TUN) && Files.isWritable(TUN))) {
            String remedy = "run `modprobe tun` and `chmod 666 " + TUN + "` as root, or use network_mode: host";
            problems.add(new Objection("slirp4netns cannot open " + TUN, remedy));
        }
        return problems;
    }

    /** Tries to create the namespaces and the writable root of a container in {@code directory}. */
    public Optional<Objection> tryRoot(Path directory) throws IOException, InterruptedException {
        Path trial = directory.resolve(".reeve-trial-" + LaunchRecord.newToken());
        try {
            Directories.createPrivate(trial.resolve("image"));
            ShimRequest request = userNamespace.asRoot(new ShimRequest()).inNew(ShimRequest.Namespace.NETWORK);
            request.mounting(WritableLayer.create(trial.resolve("layer"), trial.resolve("image"))
                    .mount());
            return userNamespace.capabilities().trial(request).map(failure -> explain(failure, directory));
        } finally {
            userNamespace.remove(trial);
        }
    }

    static Objection explain(LaunchFailure failure, Path directory) {
        Objection noOverlay = new Objection(
                "no overlay can be mounted in " + directory,
                "keep Reeve's state on ext4, XFS or Btrfs, with Linux 5.12 or later");
        return failure.specificCause()
                .orElse(failure.step().equals("mounts") ? noOverlay : failure.describeStep("a container"));
    }
}
