package dev.reeve.api.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.AgentApi;
import dev.reeve.api.FrameStream;
import dev.reeve.api.SessionClient;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * Whoever a call is for. The same interface stands at both ends of a connection, so that a server can hand its caller
 * on to a node. Apart from the input, one thread calls at a time.
 */
public interface CallPeer {
    CallPeer NOBODY = new CallPeer() {};

    default AgentApi.Progress progress() {
        return AgentApi.Progress.NONE;
    }

    /** Of a stream of logs or events, in JSON. */
    default StreamSink<FrameStream.Frame> items() {
        return _ -> {};
    }

    default SessionClient streams() {
        return new SessionClient(
                InputStream.nullInputStream(),
                OutputStream.nullOutputStream(),
                OutputStream.nullOutputStream(),
                _ -> {});
    }

    static CallPeer of(AgentApi.Progress progress) {
        return new CallPeer() {
            @Override
            public AgentApi.Progress progress() {
                return progress;
            }
        };
    }

    static CallPeer of(SessionClient streams) {
        return new CallPeer() {
            @Override
            public SessionClient streams() {
                return streams;
            }
        };
    }

    static <T> CallPeer of(StreamSink<T> sink, Class<T> type, AgentApi.Progress progress) {
        return new CallPeer() {
            @Override
            public AgentApi.Progress progress() {
                return progress;
            }

            @Override
            public StreamSink<FrameStream.Frame> items() {
                return new StreamSink<>() {
                    @Override
                    public void accept(FrameStream.Frame item) throws IOException {
                        sink.accept(item.json(type));
                    }

                    @Override
                    public void caughtUp() throws IOException {
                        sink.caughtUp();
                    }
                };
            }
        };
    }

    default <T> StreamSink<T> sink() {
        StreamSink<FrameStream.Frame> items = items();
        return new StreamSink<>() {
            @Override
            public void accept(T item) throws IOException {
                items.accept(new FrameStream.Frame('T', Json.write(item).getBytes(UTF_8)));
            }

            @Override
            public void caughtUp() throws IOException {
                items.caughtUp();
            }
        };
    }
}
