package dev.reeve.agent;

import dev.reeve.agent.store.SecretTable;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.change.ChangeTransaction;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.Ownership;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A change to the agent's store. It exists only within one task of the loop. */
final class AgentTransaction extends ChangeTransaction {
    private final AgentState state;
    private final boolean rehearsal;
    private final WriteBatch writes = new WriteBatch();

    private AgentTransaction(AgentState state, boolean rehearsal) {
        this.state = state;
        this.rehearsal = rehearsal;
    }

    static AgentTransaction begin(AgentState state) {
        return new AgentTransaction(state, false);
    }

    /** A transaction that will be discarded. It encrypts nothing, and so creates no key. */
    static AgentTransaction rehearsal(AgentState state) {
        return new AgentTransaction(state, true);
    }

    AgentState state() {
        return state;
    }

    /** What is to be stored with the goals. */
    WriteBatch writes() {
        return writes;
    }

    @Override
    protected Collection<String> projects() {
        return state.supervisor().projects();
    }

    @Override
    protected boolean exists(String project) {
        return !goals(project).isEmpty()
                || !state.supervisor().unmanaged(project).isEmpty();
    }

    @Override
    protected List<Goal> goals(String project) {
        return state.supervisor().goals(project);
    }

    @Override
    protected Stream<Goal> allGoals() {
        return state.goals();
    }

    @Override
    protected Planner planner(String project) {
        return new Planner(state.supervisor(), project);
    }

    /** A project that a fleet has left behind has no owner. */
    @Override
    protected Optional<ProjectOutline> owner(String project) throws IOException {
        return state.assignments().ownsProject(project)
                ? Optional.empty()
                : Ownership.ownerOf(state.owners().find(project), goals(project));
    }

    @Override
    protected void recordOwner(String project, ProjectOutline owner) throws IOException {
        if (!state.owners().find(project).equals(Optional.of(owner))) {
            writes.putOwner(project, owner);
        }
    }

    @Override
    protected long latestSecret(String name) throws IOException {
        return state.vault().latest(name);
    }

    @Override
    protected SecretVersion putSecret(String name, SecretValue value) throws IOException {
        AgentVault vault = state.vault();
        long version = rehearsal ? vault.versionFor(name, value) : vault.put(name, value, writes);
        return new SecretVersion(name, version, version > vault.table().latest(name));
    }

    @Override
    protected void deleteSecret(String name) throws IOException {
        state.vault().table().entries().stream()
                .map(SecretTable.Entry::version)
                .filter(version -> version.name().equals(name))
                .forEach(writes::forget);
    }
}
