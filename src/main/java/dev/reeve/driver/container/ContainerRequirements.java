package dev.reeve.driver.container;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.ToolFinder;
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
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What containers need of a machine. Each objection is its cause, a semicolon and its remedy. */
public record ContainerRequirements(UserNamespace userNamespace) {
    public static final String ONE_USER =
            "this user's containers can have only root; give the user ranges in /etc/subuid and /etc/subgid, and see that the package uidmap is installed";

    private static final Path TUNNELS = Path.of("/dev/net/tun");

    /** A static program, since it runs among the image's libraries. */
    static String init(ToolFinder tools) throws IOException {
        return Stream.of("catatonit", "tini-static", "docker-init")
                .flatMap(name -> tools.find(name).stream())
                .findFirst()
                .orElseThrow(
                        () -> new IOException(tools.objectionTo("catatonit").orElse("")));
    }

    /** Quick enough for every start. */
    public List<String> objectionsTo(RuntimeSpec.FromImage runtime) {
        ContainerSpec container = runtime.container();
        List<String> objections = new ArrayList<>();
        if (runtime instanceof RuntimeSpec.Container) {
            new Crun(userNamespace).objection().ifPresent(objections::add);
        }
        if (container.networking().mode() == Networking.Mode.NETWORKS) {
            objections.addAll(objectionsToNetworks());
        }
        if (container.init() && runtime instanceof RuntimeSpec.Container) {
            objectionToInit().ifPresent(objections::add);
        }
        return objections;
    }

    public Optional<String> objectionToInit() {
        try {
            init(userNamespace.tools());
            return Optional.empty();
        } catch (IOException absent) {
            return Optional.ofNullable(absent.getMessage());
        }
    }

    public List<String> objectionsToNetworks() {
        List<String> objections = Stream.concat(
                        Stream.of("ip", "nft"), Stream.of("slirp4netns").filter(_ -> UserNamespace.isRootless()))
                .flatMap(tool -> userNamespace.tools().objectionTo(tool).stream())
                .collect(Collectors.toCollection(ArrayList::new));
        if (UserNamespace.isRootless() && !(Files.isReadable(TUNNELS) && Files.isWritable(TUNNELS))) {
            objections.add("slirp4netns cannot open " + TUNNELS + "; run `modprobe tun` and `chmod 666 " + TUNNELS
                    + "` as root, or use network_mode: host");
        }
        return objections;
    }

    /** Makes the namespaces and the writable root that a run would, in {@code directory}. */
    public Optional<String> tryRoot(Path directory) throws IOException, InterruptedException {
        Path trial = directory.resolve(".reeve-trial-" + LaunchRecord.newToken());
        try {
            Directories.createPrivate(trial.resolve("image"));
            WritableLayer.make(trial.resolve("layer"), trial.resolve("image"));
            return userNamespace
                    .facilities()
                    .objectionTo(userNamespace
                            .asRoot(new ShimRequest())
                            .inNew(ShimRequest.Namespace.NETWORK)
                            .mounting(new WritableLayer(trial.resolve("layer", "root"), true).mount()))
                    .map(objection -> objection.contains("the mounts of")
                            ? "no overlay can be mounted in " + directory
                                    + "; keep Reeve's state on ext4, XFS or Btrfs, with Linux 5.12 or later"
                            : objection
                                    .replace("its sandbox", "a container")
                                    .replaceFirst("[,;] or (set sandbox|turn that part).*", ""));
        } finally {
            userNamespace.remove(trial);
        }
    }
}
