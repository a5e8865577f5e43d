package dev.reeve.host.shim;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.linux.Directories;
import dev.reeve.manifest.spec.Provisioning;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The files that last as long as one run: its secrets and its configuration. A container lays the directory out itself. */
public record RunFiles(Path directory, Provisioning provisions) {
    private static final int PASSABLE = 0711;
    private static final int PRIVATE = 0700;
    private static final int OWNER_READS = 0400;

    /** Chooses the directory, so that it can be recorded before it is made. Empty for a run that needs none. */
    static Optional<Path> plan(HostCapabilities capabilities, ServiceSpec spec, String token) throws IOException {
        Provisioning provisions = spec.provisions();
        if (provisions.secrets().isEmpty() && provisions.config() == null && !spec.usesImage()) {
            return Optional.empty();
        }
        Optional<Path> memory = capabilities.memoryDirectory();
        if (memory.isEmpty() && !provisions.secrets().isEmpty()) {
            throw new IOException("there is no tmpfs for its secrets");
        }
        return Optional.of(
                Directories.real(memory.orElse(capabilities.home().run())).resolve("reeve-" + token));
    }

    public Optional<Path> config() {
        return Optional.ofNullable(provisions.config()).map(file -> directory.resolve("config", file.name()));
    }

    public Optional<Path> secrets() {
        return provisions.secrets().isEmpty() ? Optional.empty() : Optional.of(directory.resolve("secrets"));
    }

    /** The directory is opened to others last, when all in it is as it should be. */
    public void write(FileOwner service, Map<String, SecretValue> values) throws IOException {
        Directories.createAnew(directory);
        if (config().isPresent()) {
            Path file = config().get();
            Directories.createAnew(requireNonNull(file.getParent()));
            service.take(
                    Files.writeString(file, requireNonNull(provisions.config()).text()), OWNER_READS);
            FileOwner.agent().take(file.getParent(), PASSABLE);
        }
        if (secrets().isPresent()) {
            writeSecrets(secrets().get(), service, values);
        }
        FileOwner.agent().take(directory, PASSABLE);
    }

    /** Their directory is the service's alone, unless one of them is meant for another user or group. */
    private void writeSecrets(Path secrets, FileOwner service, Map<String, SecretValue> values) throws IOException {
        Directories.createAnew(secrets);
        boolean shared = false;
        for (SecretUse use : provisions.secrets()) {
            FileOwner owner = new FileOwner(
                    requireNonNullElse(use.uid(), service.uid()), requireNonNullElse(use.gid(), service.gid()));
            owner.take(
                    Files.write(
                            secrets.resolve(use.target()),
                            requireNonNull(values.get(use.source())).reveal()),
                    use.mode());
            shared |= !owner.equals(service);
        }
        service.take(secrets, shared ? PASSABLE : PRIVATE);
    }
}
