package dev.reeve.agent.http;

import dev.reeve.api.CommandContext;
import dev.reeve.api.FrameStream;
import dev.reeve.api.request.Caller;
import dev.reeve.api.request.GuardedHandler;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.web.HttpExchange;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Runs one command for the thin client, with frames going both ways. See docs/internals/formats.md. */
final class CommandChannel {
    private static final int MAX_FRAME_BYTES = 1 << 20;
    private static final int MAX_REQUEST_BYTES = 8 << 20;

    private final String user;
    private final FrameStream frames;
    private final List<String> arguments = new ArrayList<>();
    private final Map<String, String> environment = new HashMap<>();
    private final Map<Character, String> clientFields = new HashMap<>();

    CommandChannel(HttpExchange exchange) throws IOException {
        this.user = exchange.user();
        this.frames = new FrameStream(exchange.input(), exchange.output("application/octet-stream"), MAX_FRAME_BYTES);
        frames.flush(); // the head of the response
    }

    /** {@code build} identifies the agent's build, which the client's may differ from. */
    void run(GuardedHandler<?> handler, CommandRunner commands, String build) throws IOException, InterruptedException {
        receiveRequest();
        ClientInput input = new ClientInput(frames, "1".equals(clientFields.get('S')));
        CommandContext context = new CommandContext(
                arguments,
                Path.of(clientFields.getOrDefault('D', "/")),
                environment,
                input,
                frames.stream('O'),
                frames.stream('E'),
                terminal(clientFields.getOrDefault('T', "")),
                input::catchInterrupt);
        RequestHandler agent = handler.forCaller(Caller.local(user, environment.get("SUDO_USER")));
        FutureTask<OptionalInt> command =
                new FutureTask<>(() -> commands.run(context, agent, build.equals(clientFields.get('B'))));
        Thread listener = Thread.startVirtualThread(() -> listen(command, input));
        command.run();
        finish(command);
        listener.join(); // the request must not be completed while it is being read
    }

    private void receiveRequest() throws IOException {
        long budget = MAX_REQUEST_BYTES;
        for (FrameStream.Frame frame = frames.receive(); frame.type() != 'G'; frame = frames.receive()) {
            budget -= frame.payload().length + 1;
            if (budget < 0) {
                throw new IOException("the client sent more than the limit");
            }
            String text = frame.text();
            int equals = text.indexOf('=');
            if (frame.type() == 'A') {
                arguments.add(text);
            } else if (frame.type() == 'V' && equals > 0) {
                environment.putIfAbsent(text.substring(0, equals), text.substring(equals + 1));
            } else {
                clientFields.put(frame.type(), text);
            }
        }
    }

    /** Ends the command when the client hangs up. */
    private void listen(Future<OptionalInt> command, ClientInput input) {
        try {
            while (true) {
                input.accept(frames.receive());
            }
        } catch (IOException | RuntimeException hungUp) {
            command.cancel(true);
        }
    }

    private void finish(Future<OptionalInt> command) throws IOException, InterruptedException {
        try {
            OptionalInt code = command.get();
            if (code.isPresent()) {
                frames.stream('X').write(code.getAsInt());
            } else {
                frames.signal('J');
            }
        } catch (CancellationException cancelled) {
            throw new EOFException("the client hung up");
        } catch (ExecutionException bug) {
            throw new IllegalStateException(bug);
        }
    }

    private static CommandContext.Terminal terminal(String text) {
        if (!text.matches("[01] [01] \\d{1,5} \\d{1,5}")) {
            return new CommandContext.Terminal(false, false, 0, 0);
        }
        int[] numbers =
                Arrays.stream(text.split(" ", -1)).mapToInt(Integer::parseInt).toArray();
        return new CommandContext.Terminal(numbers[0] == 1, numbers[1] == 1, numbers[2], numbers[3]);
    }
}
