package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;

/** A program that is ready to run to completion, and the ways to read its result. */
public interface RunnableProgram {
    record Result(int code, String output) {
        public Optional<String> outputIfSuccessful() {
            return code == 0 ? Optional.of(output) : Optional.empty();
        }
    }

    /** What error messages call the program. */
    String name();

    /** Runs the program and returns its exit code. */
    int run(InputStream input, OutputStream output, OutputStream errors) throws IOException, InterruptedException;

    /** Runs the program. If its exit code is not 0, throws with the end of its stderr as the message. */
    default void run(InputStream input, OutputStream output) throws IOException, InterruptedException {
        StderrTail stderr = new StderrTail();
        stderr.throwIfFailed(name(), run(input, output, stderr));
    }

    /** Runs the program and returns its output. Throws if its exit code is not 0. */
    default String run(String input) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        run(new ByteArrayInputStream(input.getBytes(UTF_8)), output);
        return output.toString(UTF_8);
    }

    default String run() throws IOException, InterruptedException {
        return run("");
    }

    /** Runs the program without input, discards its stderr, and accepts any exit code. */
    default Result tryRun() throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        int code = run(InputStream.nullInputStream(), output, OutputStream.nullOutputStream());
        return new Result(code, output.toString(UTF_8));
    }
}
