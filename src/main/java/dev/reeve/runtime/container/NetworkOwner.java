package dev.reeve.runtime.container;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.json.Json;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.runtime.shim.Live;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.tenant.HostIdentity;
import dev.reeve.runtime.tenant.Tenant;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The run whose network a container shares. As in Docker, the two also share their host name and the files about names. */
record NetworkOwner(Live run) {
    private static final Set<String> SHARED_FILES = Set.of("hostname", "hosts", "resolv.conf");

    /** The part of a run's {@code config.json} that names it. It has none with {@code uts: host}. */
    private record StoredNames(
            @Nullable String hostname, @Nullable String domainname) {}

    /** Empty unless it has {@code network_mode: service:NAME}. */
    static Optional<NetworkOwner> of(Tenant tenant) throws IOException, InterruptedException {
        Networking networking = tenant.container().networking();
        if (networking.mode() != Networking.Mode.SERVICE) {
            return Optional.empty();
        }
        String service = requireNonNull(networking.sharedWith());
        InstanceId id = new InstanceId(tenant.stage().id().project(), service, 1);
        try {
            return Optional.of(new NetworkOwner(tenant.stage().peers().live(id)));
        } catch (IOException absent) {
            throw new IOException(service + ", whose network it shares, is not running", absent);
        }
    }

    /** With the owner's names, except for those that it declares. */
    Tenant name(Tenant tenant) throws IOException {
        Networking own = tenant.container().networking();
        HostIdentity owners = identityOf(run.note()).orElse(tenant.identity());
        return tenant.named(new HostIdentity(
                requireNonNullElse(own.hostname(), owners.hostname()),
                own.domain() != null ? own.domain() : owners.domain()));
    }

    /** With the names that its run was started with, which may be the host's or an owner's of that time. */
    static Tenant asStarted(Tenant tenant) throws IOException {
        Networking.Mode mode = tenant.container().networking().mode();
        return mode == Networking.Mode.HOST || mode == Networking.Mode.SERVICE
                ? identityOf(tenant.stage().note()).map(tenant::named).orElse(tenant)
                : tenant;
    }

    /** Links the owner's file into {@code folder}, so that each sees the other's changes. False if it is not shared. */
    boolean share(Tenant tenant, Tenant.Given file, Path folder) throws IOException {
        boolean hasOwnName = tenant.container().networking().hostname() != null;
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
            Files.createLink(folder.resolve(file.name()), owners.get());
        } catch (IOException onAnotherFileSystem) {
            Files.copy(owners.get(), folder.resolve(file.name()));
            Files.setPosixFilePermissions(folder.resolve(file.name()), Files.getPosixFilePermissions(owners.get()));
        }
        return true;
    }

    private static Optional<HostIdentity> identityOf(RunNote note) throws IOException {
        Optional<Path> config =
                note.files().map(folder -> folder.resolve("config.json")).filter(Files::exists);
        if (config.isEmpty()) {
            return Optional.empty();
        }
        StoredNames names = Json.read(Files.readString(config.get()), StoredNames.class);
        return Optional.ofNullable(names.hostname()).map(hostname -> new HostIdentity(hostname, names.domainname()));
    }
}
