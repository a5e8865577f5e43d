package dev.reeve.remote;

import dev.reeve.api.AgentApi;
import dev.reeve.api.SecretsApi;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
import java.util.List;
import java.util.function.Supplier;

record RemoteSecrets(FleetClient client) implements SecretsApi {
    @Override
    public List<Info> list() throws InterruptedException {
        return List.of(client.call(new Ask.Secrets(), Info[].class));
    }

    @Override
    public Change set(String name, SecretValue value, boolean wait, Supplier<AgentApi.Progress> progress)
            throws InterruptedException {
        return client.call(
                new Ask.SetSecret(name, value.revealInBase64(), wait), Party.of(progress.get()), Change.class);
    }

    @Override
    public void remove(String name) throws InterruptedException {
        client.call(new Ask.RemoveSecret(name), Boolean.class);
    }
}
