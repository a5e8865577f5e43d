package dev.reeve.remote;

import dev.reeve.api.AgentApi;
import dev.reeve.api.SessionsApi;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.Project;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.SessionEnd;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
import java.util.Map;

record RemoteSessions(FleetClient client) implements SessionsApi {
    @Override
    public Grant grantExec(InstanceId id, Invocation invocation) throws InterruptedException {
        return client.call(new Ask.GrantExec(id, invocation), Grant.class);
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
    public SessionEnd attach(String grant, Attached peer) throws InterruptedException {
        return client.call(new Ask.Attach(grant), Party.of(peer), SessionEnd.class);
    }
}
