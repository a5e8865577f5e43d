package dev.reeve.cli.remote;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.api.SessionsApi;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.Project;
import java.util.Map;

record RemoteSessions(FleetClient client) implements SessionsApi {
    @Override
    public Grant grantExec(InstanceId id, Invocation invocation) throws InterruptedException {
        return client.call(new Request.GrantExec(id, invocation), Grant.class);
    }

    @Override
    public Grant grantRun(
            Project project,
            String service,
            boolean sharesData,
            Invocation invocation,
            Map<String, String> environment,
            AgentApi.Progress progress) {
        throw RemoteAgent.onlyOnMachine("one-off copies");
    }

    @Override
    public SessionResult attach(String grant, SessionClient peer) throws InterruptedException {
        return client.call(new Request.Attach(grant), CallPeer.of(peer), SessionResult.class);
    }
}
