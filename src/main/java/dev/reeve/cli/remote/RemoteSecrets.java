package dev.reeve.cli.remote;

import dev.reeve.api.AgentApi;
import dev.reeve.api.SecretsApi;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.manifest.spec.SecretValue;
import java.util.List;
import java.util.function.Supplier;

record RemoteSecrets(FleetClient client) implements SecretsApi {
    @Override
    public List<Info> list() throws InterruptedException {
        return List.of(client.call(new Request.Secrets(), Info[].class));
    }

    @Override
    public Change set(String name, SecretValue value, boolean wait, Supplier<AgentApi.Progress> progress)
            throws InterruptedException {
        return client.call(
                new Request.SetSecret(name, value.revealInBase64(), wait), CallPeer.of(progress.get()), Change.class);
    }

    @Override
    public void remove(String name) throws InterruptedException {
        client.call(new Request.RemoveSecret(name), Boolean.class);
    }
}
