package dev.reeve.driver.container;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.json.Json;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.HostIdentity;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.manifest.spec.Networking;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The run whose network a container shares. As in Docker, the two also share their host name and the files about names. */
record NetworkOwner(LiveRun run) {
    private static final Set<String> SHARED_FILES = Set.of("hostname", "hosts", "resolv.conf");

    /** The part of a run's {@code config.json} that names it. It has none with {@code uts: host}. */
    private record StoredNames(
            @Nullable String hostname, @Nullable String domainname) {}

    /** Empty unless it has {@code network_mode: service:NAME}. */
    static Optional<NetworkOwner> of(ContainerContext container) throws IOException, InterruptedException {
        Networking networking = container.container().networking();
        if (networking.mode() != Networking.Mode.SERVICE) {
            return Optional.empty();
        }
        String service = requireNonNull(networking.sharedWith());
        InstanceId id = new InstanceId(container.stage().id().project(), service, 1);
        try {
            return Optional.of(new NetworkOwner(container.stage().peers().live(id)));
        } catch (IOException absent) {
            throw new IOException(service + ", whose network it shares, is not running", absent);
        }
    }

    /** With the owner's names, except for those that it declares. */
    ContainerContext name(ContainerContext container) throws IOException {
        Networking own = container.container().networking();
        HostIdentity owners = identityOf(run.note()).orElse(container.identity());
        return container.named(new HostIdentity(
                requireNonNullElse(own.hostname(), owners.hostname()),
                own.domain() != null ? own.domain() : owners.domain()));
    }

    /** With the names that its run was started with, which may be the host's or an owner's of that time. */
    static ContainerContext asStarted(ContainerContext container) throws IOException {
        Networking.Mode mode = container.container().networking().mode();
        return mode == Networking.Mode.HOST || mode == Networking.Mode.SERVICE
                ? identityOf(container.stage().note()).map(container::named).orElse(container)
                : container;
    }

    /** Links the owner's file into {@code directory}, so that each sees the other's changes. False if it is not shared. */
    boolean share(ContainerContext container, ContainerContext.Given file, Path directory) throws IOException {
        boolean hasOwnName = container.container().networking().hostname() != null;
        Optional<Path> owners = run.note()
                .files()
                .filter(_ -> SHARED_FILES.contains(file.name())
                        && !(hasOwnName && file.name().equals("hostname")))
                .map(files -> files.resolve(file.name()))
                .filter(Files::exists);
        if (owners.isEmpty()) {
            return false;
        }
        try {
            Files.createLink(directory.resolve(file.name()), owners.get());
        } catch (IOException onAnotherFileSystem) {
            Files.copy(owners.get(), directory.resolve(file.name()));
            Files.setPosixFilePermissions(directory.resolve(file.name()), Files.getPosixFilePermissions(owners.get()));
        }
        return true;
    }

    private static Optional<HostIdentity> identityOf(LaunchRecord note) throws IOException {
        Optional<Path> config =
                note.files().map(directory -> directory.resolve("config.json")).filter(Files::exists);
        if (config.isEmpty()) {
            return Optional.empty();
        }
        StoredNames names = Json.read(Files.readString(config.get()), StoredNames.class);
        return Optional.ofNullable(names.hostname()).map(hostname -> new HostIdentity(hostname, names.domainname()));
    }
}
