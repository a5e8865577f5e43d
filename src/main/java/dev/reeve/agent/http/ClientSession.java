package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Caller;
import dev.reeve.api.CommandRunner;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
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
import java.util.concurrent.locks.ReentrantLock;

/** Runs one command for the thin client, with frames going both ways. See docs/formats.md. */
final class ClientSession {
    private static final int MAX_REQUEST_BYTES = 8 << 20;

    record Setting(AgentApi agent, CommandRunner commands, String build) {}

    private record Frame(char type, String text) {}

    private final Setting setting;
    private final DataInputStream input;
    private final DataOutputStream output;
    private final ReentrantLock sending = new ReentrantLock();
    private volatile Runnable onInterrupt = () -> {};
    private int budget = MAX_REQUEST_BYTES;

    ClientSession(Setting setting, Exchange exchange) {
        this.setting = setting;
        this.input = new DataInputStream(exchange.input());
        this.output = new DataOutputStream(exchange.output("application/octet-stream"));
    }

    void run() throws IOException, InterruptedException {
        output.flush();
        List<String> arguments = new ArrayList<>();
        Map<String, String> environment = new HashMap<>();
        Map<Character, String> facts = new HashMap<>();
        for (Frame frame = receive(); frame.type() != 'G'; frame = receive()) {
            int equals = frame.text().indexOf('=');
            if (frame.type() == 'A') {
                arguments.add(frame.text());
            } else if (frame.type() == 'V' && equals > 0) {
                environment.putIfAbsent(
                        frame.text().substring(0, equals), frame.text().substring(equals + 1));
            } else {
                facts.put(frame.type(), frame.text());
            }
        }
        Caller caller = new Caller(
                arguments,
                Path.of(facts.getOrDefault('D', "/")),
                environment,
                stream('O'),
                stream('E'),
                terminal(facts.getOrDefault('T', "")),
                this::catchInterrupt);
        FutureTask<OptionalInt> command = new FutureTask<>(() ->
                setting.commands().run(caller, setting.agent(), setting.build().equals(facts.get('B'))));
        Thread.startVirtualThread(command);
        Thread listener = Thread.startVirtualThread(() -> listen(command));
        finish(command);
        listener.join(); // the request must not be completed while it is being read
    }

    /** Ends the command when the client hangs up. */
    private void listen(Future<OptionalInt> command) {
        try {
            while (true) {
                if (receive().type() == 'I') {
                    onInterrupt.run();
                }
            }
        } catch (IOException | RuntimeException hungUp) {
            command.cancel(true);
        }
    }

    private void finish(Future<OptionalInt> command) throws IOException, InterruptedException {
        try {
            OptionalInt code = command.get();
            byte[] payload = code.isPresent() ? new byte[] {(byte) code.getAsInt()} : new byte[0];
            send(code.isPresent() ? 'X' : 'J', payload, 0, payload.length);
        } catch (CancellationException cancelled) {
            throw new EOFException("the client hung up");
        } catch (ExecutionException bug) {
            throw new IllegalStateException(bug);
        }
    }

    private void catchInterrupt(Runnable action) {
        onInterrupt = action;
        try {
            send('I', new byte[0], 0, 0);
        } catch (IOException hungUp) {
            throw new UncheckedIOException(hungUp);
        }
    }

    private static Caller.Terminal terminal(String text) {
        if (!text.matches("[01] [01] \\d{1,5} \\d{1,5}")) {
            return new Caller.Terminal(false, false, 0, 0);
        }
        int[] numbers =
                Arrays.stream(text.split(" ", -1)).mapToInt(Integer::parseInt).toArray();
        return new Caller.Terminal(numbers[0] == 1, numbers[1] == 1, numbers[2], numbers[3]);
    }

    private Frame receive() throws IOException {
        char type = (char) input.readUnsignedByte();
        int length = input.readInt();
        if (length < 0 || length >= budget) {
            throw new IOException("the client sent more than the limit");
        }
        budget -= length + 1;
        byte[] payload = new byte[length];
        input.readFully(payload);
        return new Frame(type, new String(payload, UTF_8));
    }

    private OutputStream stream(char type) {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                send(type, bytes, offset, length);
            }
        };
    }

    private void send(char type, byte[] bytes, int offset, int length) throws IOException {
        sending.lock();
        try {
            output.writeByte(type);
            output.writeInt(length);
            output.write(bytes, offset, length);
            output.flush();
        } finally {
            sending.unlock();
        }
    }
}
