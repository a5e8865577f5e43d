package dev.reeve.runtime.container;

import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.realm.Crun;
import dev.reeve.realm.Realm;
import dev.reeve.realm.Tools;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What containers need of a machine. Each objection is its cause, a semicolon and its remedy. */
public record ContainerNeeds(Realm realm) {
    public static final String ONE_USER =
            "this user's containers can have only root; give the user ranges in /etc/subuid and /etc/subgid, and see that the package uidmap is installed";

    private static final Path TUNNELS = Path.of("/dev/net/tun");

    /** A static program, since it runs among the image's libraries. */
    static String init(Tools tools) throws IOException {
        return Stream.of("catatonit", "tini-static", "docker-init")
                .flatMap(name -> tools.find(name).stream())
                .findFirst()
                .orElseThrow(
                        () -> new IOException(tools.objectionTo("catatonit").orElse("")));
    }

    /** Quick enough for every start. */
    public List<String> objectionsTo(ContainerSpec container) {
        List<String> objections = new ArrayList<>();
        if (!container.microvm()) {
            new Crun(realm).objection().ifPresent(objections::add);
        }
        if (container.networking().mode() == Networking.Mode.NETWORKS) {
            objections.addAll(objectionsToNetworks());
        }
        if (container.init() && !container.microvm()) {
            objectionToInit().ifPresent(objections::add);
        }
        return objections;
    }

    public Optional<String> objectionToInit() {
        try {
            init(realm.tools());
            return Optional.empty();
        } catch (IOException absent) {
            return Optional.ofNullable(absent.getMessage());
        }
    }

    public List<String> objectionsToNetworks() {
        List<String> objections = Stream.concat(
                        Stream.of("ip", "nft"), Stream.of("slirp4netns").filter(_ -> Realm.isRootless()))
                .flatMap(tool -> realm.tools().objectionTo(tool).stream())
                .collect(Collectors.toCollection(ArrayList::new));
        if (Realm.isRootless() && !(Files.isReadable(TUNNELS) && Files.isWritable(TUNNELS))) {
            objections.add("slirp4netns cannot open " + TUNNELS + "; run `modprobe tun` and `chmod 666 " + TUNNELS
                    + "` as root, or use network_mode: host");
        }
        return objections;
    }

    /** Makes the namespaces and the writable root that a run would, in {@code folder}. */
    public Optional<String> tryRoot(Path folder) throws IOException, InterruptedException {
        Path trial = folder.resolve(".reeve-trial-" + RunNote.newToken());
        try {
            Folders.createPrivate(trial.resolve("image"));
            Layer.make(trial.resolve("layer"), trial.resolve("image"));
            return realm.facilities()
                    .objectionTo(realm.asRoot(new ShimRequest())
                            .inNew(ShimRequest.Namespace.NETWORK)
                            .mounting(new Layer(trial.resolve("layer", "root"), true).mount()))
                    .map(objection -> objection.contains("the mounts of")
                            ? "no overlay can be mounted in " + folder
                                    + "; keep Reeve's state on ext4, XFS or Btrfs, with Linux 5.12 or later"
                            : objection
                                    .replace("its sandbox", "a container")
                                    .replaceFirst("[,;] or (set sandbox|turn that part).*", ""));
        } finally {
            realm.remove(trial);
        }
    }
}
