package dev.reeve.runtime.shim;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.Provisions;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The files that last as long as one run: its secrets and its configuration. A container lays the folder out itself. */
public record RunFiles(Path folder, Provisions provisions) {
    private static final int PASSABLE = 0711;
    private static final int PRIVATE = 0700;
    private static final int OWNER_READS = 0400;

    /** Chooses the folder, so that it can be recorded before it is made. Empty for a run that needs none. */
    static Optional<Path> plan(Facilities facilities, ServiceSpec spec, String token) throws IOException {
        Provisions provisions = spec.provisions();
        if (provisions.secrets().isEmpty() && provisions.config() == null && spec.container() == null) {
            return Optional.empty();
        }
        Optional<Path> memory = facilities.memoryFolder();
        if (memory.isEmpty() && !provisions.secrets().isEmpty()) {
            throw new IOException("there is no tmpfs for its secrets");
        }
        return Optional.of(Folders.real(memory.orElse(facilities.home().run())).resolve("reeve-" + token));
    }

    public Optional<Path> config() {
        return Optional.ofNullable(provisions.config()).map(file -> folder.resolve("config", file.name()));
    }

    public Optional<Path> secrets() {
        return provisions.secrets().isEmpty() ? Optional.empty() : Optional.of(folder.resolve("secrets"));
    }

    /** The folder is opened to others last, when all in it is as it should be. */
    public void write(Owner service, Map<String, SecretValue> values) throws IOException {
        Folders.createAnew(folder);
        if (config().isPresent()) {
            Path file = config().get();
            Folders.createAnew(requireNonNull(file.getParent()));
            service.take(
                    Files.writeString(file, requireNonNull(provisions.config()).text()), OWNER_READS);
            Owner.agent().take(file.getParent(), PASSABLE);
        }
        if (secrets().isPresent()) {
            writeSecrets(secrets().get(), service, values);
        }
        Owner.agent().take(folder, PASSABLE);
    }

    /** Their folder is the service's alone, unless one of them is meant for another user or group. */
    private void writeSecrets(Path secrets, Owner service, Map<String, SecretValue> values) throws IOException {
        Folders.createAnew(secrets);
        boolean shared = false;
        for (SecretUse use : provisions.secrets()) {
            Owner owner = new Owner(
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
