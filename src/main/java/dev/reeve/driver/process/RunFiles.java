package dev.reeve.driver.process;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.driver.FileOwner;
import dev.reeve.manifest.spec.Provisioning;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The secrets and the configuration file of one run of a host process. */
record RunFiles(Path directory, Provisioning provisions) {
    private static final int TRAVERSABLE = 0711;
    private static final int PRIVATE = 0700;
    private static final int OWNER_READ_ONLY = 0400;

    Optional<Path> config() {
        return Optional.ofNullable(provisions.config()).map(file -> directory.resolve("config", file.name()));
    }

    Optional<Path> secrets() {
        return provisions.secrets().isEmpty() ? Optional.empty() : Optional.of(directory.resolve("secrets"));
    }

    /** Other users can enter the directory only after every file in it has its final owner and mode. */
    void write(FileOwner service, Map<String, SecretValue> values) throws IOException {
        Directories.createExclusive(directory);
        if (config().isPresent()) {
            Path file = config().get();
            Directories.createExclusive(requireNonNull(file.getParent()));
            service.assign(
                    Files.writeString(file, requireNonNull(provisions.config()).text()), OWNER_READ_ONLY);
            FileOwner.agent().assign(file.getParent(), TRAVERSABLE);
        }
        if (secrets().isPresent()) {
            writeSecrets(secrets().get(), service, values);
        }
        FileOwner.agent().assign(directory, TRAVERSABLE);
    }

    /** Only the service's user can enter the directory, unless a secret belongs to another user or group. */
    private void writeSecrets(Path secrets, FileOwner service, Map<String, SecretValue> values) throws IOException {
        Directories.createExclusive(secrets);
        boolean shared = false;
        for (SecretUse use : provisions.secrets()) {
            FileOwner owner = service.unlessSetBy(use);
            byte[] value = requireNonNull(values.get(use.source())).reveal();
            owner.assign(Files.write(secrets.resolve(use.target()), value), use.mode());
            shared |= !owner.equals(service);
        }
        service.assign(secrets, shared ? TRAVERSABLE : PRIVATE);
    }
}
