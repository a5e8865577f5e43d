package dev.reeve.agent.handler;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.Progress;
import dev.reeve.api.change.PlannedChange;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.Reply;
import java.io.IOException;

/** Answers requests that change a project on this machine. */
public record ProjectOperations(
        UpOperation up,
        DownOperation down,
        ChangeExecutor changes,
        RestartCheck restartCheck,
        KillOperation kill,
        PendingUps ups,
        NodeOwnership ownership) {
    Reply answer(ProjectRequest<?> request, CallContext call) throws IOException, InterruptedException {
        return switch (request) {
            case ProjectRequest.Up apply -> apply.reply(up.run(apply, call));
            case ProjectRequest.Down remove -> remove.reply(down.run(remove, call.progress()));
            case ProjectRequest.ServiceChange change -> change.reply(changeServices(change, call.progress()));
            case ProjectRequest.Kill signal -> signal.reply(kill.run(signal));
            case ProjectRequest.DeleteData delete -> {
                down.deleteFleetData(delete.project(), call.itemsOf(delete));
                yield delete.reply(ownership.fleetVolumes());
            }
            case ProjectRequest.Deploy _, ProjectRequest.Await _ -> throw AgentHandler.onlyInFleet();
        };
    }

    private ChangeResult changeServices(ProjectRequest.ServiceChange request, Progress progress)
            throws IOException, InterruptedException {
        if (request instanceof ProjectRequest.Restart restart) {
            restartCheck.check(restart);
        }
        return changes.apply(request.mode(), progress, transaction -> {
            PlannedChange change = transaction.changeServices(request);
            if (request instanceof ProjectRequest.Stop) {
                ups.overtakeAll(request.project());
            }
            return change;
        });
    }
}
