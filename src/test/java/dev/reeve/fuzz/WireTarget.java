package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Event;
import dev.reeve.api.Frames;
import dev.reeve.fleet.Administrator;
import dev.reeve.json.Json;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.logs.LogQuery;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Message;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** What a node or a command sends to a server. It is understood, or is an {@code IOException}. */
final class WireTarget implements Target {
    @Override
    public List<byte[]> seeds() {
        Event event = Event.about(new InstanceId("shop", "web", 1), Instant.EPOCH, Event.Type.EXEC, "a");
        return Stream.of(
                        new Ask.Envelope(
                                1,
                                Administrator.ask(
                                        "shop",
                                        "{web: {image: a, ports: ['1:2'], healthcheck: {tcp: 1}}}",
                                        AgentApi.Mode.WAIT),
                                ""),
                        new Ask.Envelope(
                                1,
                                new Ask.Logs("shop", List.of("web"), new LogQuery(1, Instant.EPOCH, null, true)),
                                ""),
                        new Message.Reports(new Moment(1), List.of(), List.of(event), 1))
                .map(value -> Json.write(value).getBytes(UTF_8))
                .toList();
    }

    @Override
    public void check(byte[] input) {
        for (Class<?> type : List.of(Ask.Envelope.class, Message.class)) {
            try {
                assertThat(new Frames.Frame('Q', input).json(type)).isInstanceOf(type);
            } catch (IOException refused) {
                assertThat(refused.getMessage()).isNotBlank();
            }
        }
    }
}
