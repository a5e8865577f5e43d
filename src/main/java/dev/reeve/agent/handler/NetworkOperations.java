package dev.reeve.agent.handler;

import dev.reeve.api.request.NetworkRequest;
import dev.reeve.api.request.Reply;
import dev.reeve.host.network.Networks;
import java.io.IOException;

/** Answers requests about this machine's container networks. */
public record NetworkOperations(Networks networks) {
    Reply answer(NetworkRequest<?> request) throws IOException, InterruptedException {
        return switch (request) {
            case NetworkRequest.ListNetworks list -> list.reply(networks.list());
            case NetworkRequest.CreateNetwork create -> create.reply(networks.create(create.spec()));
            case NetworkRequest.RemoveNetwork remove -> {
                networks.remove(remove.name());
                yield remove.reply(true);
            }
        };
    }
}
