package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.Event;
import dev.reeve.api.FrameStream;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.request.LogRequest;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.api.wire.RequestEnvelope;
import dev.reeve.base.json.Json;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.Administrator;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** Fuzzes the messages that a server receives. Each must be parsed, or cause an {@code IOException}. */
final class WireTarget implements Target {
    @Override
    public List<byte[]> seeds() {
        Event event = Event.about(new InstanceId("shop", "web", 1), Instant.EPOCH, Event.Type.EXEC, "a");
        return Stream.of(
                        new RequestEnvelope(
                                1,
                                Administrator.ask(
                                        "shop",
                                        "{web: {image: a, ports: ['1:2'], healthcheck: {tcp: 1}}}",
                                        ChangeMode.WAIT),
                                ""),
                        new RequestEnvelope(
                                1,
                                new LogRequest.Logs("shop", List.of("web"), new LogQuery(1, Instant.EPOCH, null, true)),
                                ""),
                        new LinkMessage.Reports(new MonotonicTime(1), List.of(), List.of(event), 1))
                .map(value -> Json.write(value).getBytes(UTF_8))
                .toList();
    }

    @Override
    public void check(byte[] input) {
        for (Class<?> type : List.of(RequestEnvelope.class, LinkMessage.class)) {
            try {
                assertThat(new FrameStream.Frame('Q', input).json(type)).isInstanceOf(type);
            } catch (IOException refused) {
                assertThat(refused.getMessage()).isNotBlank();
            }
        }
    }
}
