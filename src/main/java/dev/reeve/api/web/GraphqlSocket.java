package dev.reeve.api.web;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.graphql.GraphqlExecutor;
import dev.reeve.api.graphql.GraphqlRequest;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.websocket.api.Callback;
import org.eclipse.jetty.websocket.api.Session;
import org.eclipse.jetty.websocket.api.StatusCode;
import org.eclipse.jetty.websocket.core.server.WebSocketServerComponents;
import org.eclipse.jetty.websocket.server.ServerWebSocketContainer;
import org.eclipse.jetty.websocket.server.WebSocketCreator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** GraphQL over a WebSocket, by the protocol {@code graphql-transport-ws}. It is public because Jetty needs that. */
public final class GraphqlSocket implements Session.Listener.AutoDemanding {
    private static final Logger LOG = LoggerFactory.getLogger(GraphqlSocket.class);
    private static final String PROTOCOL = "graphql-transport-ws";
    private static final int MAX_OPERATIONS = 64;
    private static final Duration PING_INTERVAL = Duration.ofSeconds(15);
    private static final int BAD_MESSAGE = 4400;
    private static final int NOT_INITIALISED = 4401;
    private static final int INIT_TIMEOUT = 4408;
    private static final int ID_IN_USE = 4409;
    private static final int INITIALISED_TWICE = 4429;

    private record Message(
            @Nullable String type,
            @Nullable String id,
            @Nullable JsonNode payload) {}

    private final RequestHandler handler;
    private final Map<String, Thread> operations = new ConcurrentHashMap<>();
    private volatile @Nullable Session session;
    private volatile boolean initialised;

    private GraphqlSocket(RequestHandler handler) {
        this.handler = handler;
    }

    public static void upgrade(HttpExchange exchange, RequestHandler handler) throws IOException {
        List<String> protocols = exchange.request().getHeaders().getCSV("Sec-WebSocket-Protocol", false);
        if (!protocols.contains(PROTOCOL) || !tryUpgrade(exchange, handler)) {
            throw new InvalidValueException(
                    "POST a query here, or open a WebSocket with the protocol " + PROTOCOL + ".");
        }
    }

    private static boolean tryUpgrade(HttpExchange exchange, RequestHandler handler) throws IOException {
        Server server =
                exchange.request().getConnectionMetaData().getConnector().getServer();
        WebSocketCreator creator = (_, response, _) -> {
            response.setAcceptedSubProtocol(PROTOCOL);
            response.setExtensions(List.of());
            return new GraphqlSocket(handler);
        };
        try (Blocker.Callback sent = Blocker.callback()) {
            boolean upgraded = containerOf(server).upgrade(creator, exchange.request(), exchange.response(), sent);
            if (!upgraded) {
                sent.succeeded();
            }
            sent.block();
            return upgraded;
        } catch (RuntimeException malformed) {
            throw new InvalidValueException("The WebSocket's handshake is malformed.");
        }
    }

    /** Created on first use, so that a daemon without WebSocket clients never loads the library. */
    private static synchronized ServerWebSocketContainer containerOf(Server server) throws IOException {
        ServerWebSocketContainer container = ServerWebSocketContainer.ensure(server);
        container.setIdleTimeout(PING_INTERVAL.multipliedBy(4));
        container.setMaxTextMessageSize(GraphqlRequest.MAX_BYTES);
        try {
            WebSocketServerComponents.getWebSocketComponents(server).start();
            container.start();
        } catch (Exception failure) {
            throw new IOException("cannot serve WebSockets", failure);
        }
        return container;
    }

    @Override
    public void onWebSocketOpen(Session opened) {
        session = opened;
        Thread.startVirtualThread(Threads.untilInterrupted(() -> {
            for (Thread.sleep(PING_INTERVAL); opened.isOpen(); Thread.sleep(PING_INTERVAL)) {
                if (initialised) {
                    opened.sendPing(ByteBuffer.allocate(0), Callback.NOOP);
                } else {
                    close(INIT_TIMEOUT, "connection_init was not sent.");
                }
            }
        }));
    }

    @Override
    public void onWebSocketText(String text) {
        try {
            dispatch(Optional.ofNullable(Json.read(text, Message.class)).orElse(new Message(null, null, null)));
        } catch (JacksonException malformed) {
            close(BAD_MESSAGE, "That is not a message of " + PROTOCOL + ".");
        }
    }

    @Override
    public void onWebSocketBinary(ByteBuffer bytes, Callback callback) {
        callback.succeed();
        close(BAD_MESSAGE, "Messages are text.");
    }

    private void dispatch(Message message) {
        String id = message.id();
        switch (requireNonNullElse(message.type(), "")) {
            case "connection_init" -> initialise();
            case "ping" -> sendControl("pong");
            case "pong" -> {}
            case "subscribe" -> subscribe(id, message.payload());
            case "complete" -> cancel(id);
            default -> close(BAD_MESSAGE, "That message has no known type.");
        }
    }

    private void initialise() {
        if (initialised) {
            close(INITIALISED_TWICE, "connection_init was sent twice.");
        } else {
            initialised = true;
            sendControl("connection_ack");
        }
    }

    private void subscribe(@Nullable String id, @Nullable JsonNode payload) {
        if (!initialised) {
            close(NOT_INITIALISED, "Send connection_init first.");
        } else if (id == null || payload == null || !payload.isObject()) {
            close(BAD_MESSAGE, "subscribe needs an id and a payload.");
        } else if (operations.containsKey(id)) {
            close(ID_IN_USE, "That id is in use.");
        } else if (operations.size() >= MAX_OPERATIONS) {
            close(StatusCode.POLICY_VIOLATION, "A connection may have " + MAX_OPERATIONS + " operations at once.");
        } else {
            GraphqlRequest request = Json.read(payload.toString(), GraphqlRequest.class);
            Thread worker = Threads.platform("graphql").unstarted(() -> run(id, request));
            operations.put(id, worker);
            worker.start();
        }
    }

    private void cancel(@Nullable String id) {
        Optional.ofNullable(id).map(operations::remove).ifPresent(Thread::interrupt);
    }

    /** A response without data ends the operation, and is sent as an {@code error} message. */
    private void run(String id, GraphqlRequest request) {
        try {
            GraphqlExecutor.stream(request, handler, answer -> {
                if (answer.hasData()) {
                    send(Map.of("type", "next", "id", id, "payload", answer.fields()));
                } else if (release(id)) {
                    send(Map.of("type", "error", "id", id, "payload", answer.errors()));
                }
            });
            if (release(id)) {
                send(Map.of("type", "complete", "id", id));
            }
        } catch (IOException | InterruptedException ended) {
            if (release(id)) {
                close(StatusCode.POLICY_VIOLATION, "The operation was ended.");
            }
        } catch (RuntimeException bug) { // On a daemon's own thread, it would end the daemon.
            LOG.error("a GraphQL operation failed", bug);
            close(StatusCode.SERVER_ERROR, "This is a bug in Reeve.");
        }
    }

    /** False if the client has ended the operation already. */
    private boolean release(String id) {
        return operations.remove(id, Thread.currentThread());
    }

    /** Blocks until the message is sent, so that a slow client fills no buffer. */
    private void send(Map<String, Object> message) throws IOException {
        try (Blocker.Callback sent = Blocker.callback()) {
            requireNonNull(session).sendText(Json.write(message), Callback.from(sent::succeeded, sent::failed));
            sent.block();
        } catch (RuntimeException closed) {
            throw new IOException(closed);
        }
    }

    private void sendControl(String type) {
        requireNonNull(session).sendText(Json.write(Map.of("type", type)), Callback.NOOP);
    }

    private void close(int code, String reason) {
        requireNonNull(session).close(code, reason, Callback.NOOP);
    }

    @Override
    public void onWebSocketError(Throwable cause) {
        // The connection closes next.
    }

    @Override
    public void onWebSocketClose(int code, String reason, Callback callback) {
        operations.keySet().forEach(this::cancel);
        callback.succeed();
    }
}
