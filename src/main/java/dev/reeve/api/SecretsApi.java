package dev.reeve.api;

import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;

/** The operations on secrets. None gives a value back, and each change is audited. */
public interface SecretsApi {
    /** {@code usedBy} are services, each as {@code PROJECT/SERVICE}. */
    record Info(String name, long version, Instant updated, List<String> usedBy) {}

    /** {@code outcomes} has one for each project in which a service took the version. */
    record Change(String name, long version, boolean changed, boolean ok, List<Outcome> outcomes) {}

    List<Info> list() throws IOException, InterruptedException;

    /** Stores a new version, unless the latest is the same, and restarts the services that have another. */
    Change set(String name, SecretValue value, boolean wait, Supplier<AgentApi.Progress> progress)
            throws IOException, InterruptedException;

    /** Refuses while a service uses it. */
    void remove(String name) throws IOException, InterruptedException;
}
