package dev.reeve.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Frames;
import dev.reeve.json.Json;
import dev.reeve.logs.Feed;
import dev.reeve.runtime.Attached;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * Whoever a call is for. The same interface stands at both ends of a connection, so that a server can hand its caller
 * on to a node. Apart from the input, one thread calls at a time.
 */
public interface Party {
    Party NOBODY = new Party() {};

    default AgentApi.Progress progress() {
        return AgentApi.Progress.NONE;
    }

    /** Of a stream of logs or events, in JSON. */
    default Feed<Frames.Frame> items() {
        return _ -> {};
    }

    default Attached streams() {
        return new Attached(
                InputStream.nullInputStream(),
                OutputStream.nullOutputStream(),
                OutputStream.nullOutputStream(),
                _ -> {});
    }

    static Party of(AgentApi.Progress progress) {
        return new Party() {
            @Override
            public AgentApi.Progress progress() {
                return progress;
            }
        };
    }

    static Party of(Attached streams) {
        return new Party() {
            @Override
            public Attached streams() {
                return streams;
            }
        };
    }

    static <T> Party of(Feed<T> feed, Class<T> type, AgentApi.Progress progress) {
        return new Party() {
            @Override
            public AgentApi.Progress progress() {
                return progress;
            }

            @Override
            public Feed<Frames.Frame> items() {
                return new Feed<>() {
                    @Override
                    public void accept(Frames.Frame item) throws IOException {
                        feed.accept(item.json(type));
                    }

                    @Override
                    public void caughtUp() throws IOException {
                        feed.caughtUp();
                    }
                };
            }
        };
    }

    default <T> Feed<T> feed() {
        Feed<Frames.Frame> items = items();
        return new Feed<>() {
            @Override
            public void accept(T item) throws IOException {
                items.accept(new Frames.Frame('T', Json.write(item).getBytes(UTF_8)));
            }

            @Override
            public void caughtUp() throws IOException {
                items.caughtUp();
            }
        };
    }
}
