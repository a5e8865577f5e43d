package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A program that is run to its end, outside any agent. It ends, with its descendants, when its caller is interrupted. */
public record HostCommand(List<String> words, Map<String, String> environment, Path directory) {
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    /** Returns its output, without the last newline. */
    public String text() throws IOException, InterruptedException {
        return text("");
    }

    public String text(String input) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        run(new ByteArrayInputStream(input.getBytes(UTF_8)), output);
        return output.toString(UTF_8).stripTrailing();
    }

    public boolean succeeds() throws IOException, InterruptedException {
        return run(InputStream.nullInputStream(), OutputStream.nullOutputStream(), OutputStream.nullOutputStream())
                == 0;
    }

    /** Fails, in the program's own last words, unless it exits 0. */
    public void run(InputStream input, OutputStream output) throws IOException, InterruptedException {
        StderrTail stderr = new StderrTail();
        stderr.raiseUnlessZero(words.getFirst(), run(input, output, stderr));
    }

    /** Returns its exit code. Something that it leaves behind, like ssh's shared connection, may keep its stderr. */
    public int run(InputStream input, OutputStream output, OutputStream errors)
            throws IOException, InterruptedException {
        Process process = HostProgram.start(new ProcessBuilder(words).directory(directory.toFile()), environment);
        try {
            Future<Boolean> _ = inThread(() -> {
                try (OutputStream pipe = process.getOutputStream()) {
                    return copy(input, pipe);
                }
            });
            Future<Boolean> complaints = inThread(() -> copy(process.getErrorStream(), errors));
            BackgroundTasks.resultOf(inThread(() -> copy(process.getInputStream(), output)));
            int code = process.waitFor();
            awaitBriefly(complaints);
            return code;
        } finally {
            if (process.isAlive()) {
                process.descendants().forEach(ProcessHandle::destroy);
                process.toHandle().destroy();
            }
        }
    }

    private static void awaitBriefly(Future<Boolean> task) throws IOException, InterruptedException {
        try {
            task.get(PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException failed) {
            throw BackgroundTasks.causeOf(failed);
        } catch (TimeoutException keptOpen) {
            // What the program itself said has come by now.
        }
    }

    /** Not virtual, because it waits on a pipe. */
    private static Future<Boolean> inThread(Callable<Boolean> work) {
        FutureTask<Boolean> task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    private static boolean copy(InputStream from, OutputStream to) throws IOException {
        byte[] buffer = new byte[64 << 10];
        for (int length = from.read(buffer); length >= 0; length = from.read(buffer)) {
            to.write(buffer, 0, length);
            to.flush();
        }
        return true;
    }
}
