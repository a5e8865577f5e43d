package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.base.value.Durations;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;

/** A connection to a new keeper that has not acted yet. The keeper exits if this is closed before a request is sent. */
public final class StartingKeeper implements Closeable {
    private static final Duration GREETING_TIMEOUT = Duration.ofSeconds(5);
    private static final int MAX_LINE_BYTES = 8192;
    private static final String GREETING = "keeper ";

    private final InputStream input;
    private final OutputStream output;
    private final int pid;

    private StartingKeeper(InputStream input, OutputStream output) throws IOException {
        this.input = input;
        this.output = output;
        String line = readLine(input);
        if (!line.matches(GREETING + "\\d{1,9}")) {
            close();
            throw new IOException(line.isEmpty() ? "the keeper exited" : line.replaceFirst("^error: ", ""));
        }
        this.pid = Integer.parseInt(line.substring(GREETING.length()));
    }

    static StartingKeeper toChild(List<String> command) throws IOException {
        Process process = HostProgram.start(command, Map.of());
        return new StartingKeeper(
                new SequenceInputStream(process.getInputStream(), process.getErrorStream()), process.getOutputStream());
    }

    /** Asks the launcher on this socket to start the keeper. The launcher may be frozen, so the wait is bounded. */
    static StartingKeeper through(Path launcher, List<String> command) throws IOException, InterruptedException {
        FutureTask<StartingKeeper> attempt = new FutureTask<>(() -> connect(launcher, command));
        Thread.ofPlatform().daemon().start(attempt);
        try {
            if (!BackgroundTasks.awaitDone(attempt, GREETING_TIMEOUT)) {
                throw new IOException("no answer within " + Durations.format(GREETING_TIMEOUT));
            }
            return BackgroundTasks.resultOf(attempt);
        } finally {
            attempt.cancel(true); // closes the channel if the attempt is still blocked on it
        }
    }

    private static StartingKeeper connect(Path launcher, List<String> command) throws IOException {
        SocketChannel channel = UnixSockets.connect(launcher);
        try {
            OutputStream output = Channels.newOutputStream(channel);
            writeFields(output, command);
            return new StartingKeeper(Channels.newInputStream(channel), output);
        } catch (IOException failure) {
            channel.close();
            throw failure;
        }
    }

    int pid() {
        return pid;
    }

    /** Returns the keeper's answer, which is empty if it exited without one. */
    String ask(List<String> request) throws IOException {
        writeFields(output, request);
        return readLine(input);
    }

    private static void writeFields(OutputStream output, List<String> fields) throws IOException {
        output.write((String.join("\0", fields) + "\0\0").getBytes(UTF_8));
        output.flush();
    }

    private static String readLine(InputStream input) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = input.read(); next >= 0 && next != '\n' && line.size() < MAX_LINE_BYTES; next = input.read()) {
            line.write(next);
        }
        return line.toString(UTF_8);
    }

    @Override
    public void close() throws IOException {
        try (input) {
            output.close();
        }
    }
}
