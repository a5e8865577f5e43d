package dev.reeve.realm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.runtime.Attached;
import dev.reeve.runtime.SessionEnd;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A host tool that is about to run. It ends when its caller is interrupted, and when the agent dies. */
public record Chore(Facilities facilities, List<String> command, ShimRequest request) {
    private static final Duration USUAL_LIMIT = Duration.ofDays(1);
    private static final int MAX_COMPLAINT_LENGTH = 1000;

    /** Returns its output. */
    public String run() throws IOException, InterruptedException {
        return run("");
    }

    public String run(String input) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        run(new ByteArrayInputStream(input.getBytes(UTF_8)), output);
        return output.toString(UTF_8);
    }

    /** Fails, in the tool's own words, unless it exits 0. */
    public void run(InputStream input, OutputStream output) throws IOException, InterruptedException {
        Complaint complaint = new Complaint();
        int code = run(input, output, complaint);
        if (code != 0) {
            String said = complaint
                    .toString(UTF_8)
                    .strip()
                    .replaceAll("\\s*\\n\\s*", "; ")
                    .replaceAll("\\p{Cc}", " ");
            throw new IOException(
                    said.isEmpty() ? Path.of(command.getFirst()).getFileName() + " exited with code " + code : said);
        }
    }

    /** Returns its exit code. */
    public int run(InputStream input, OutputStream output, OutputStream errors)
            throws IOException, InterruptedException {
        SessionEnd end = facilities.attend(request, new Attached(input, output, errors, _ -> {}), USUAL_LIMIT);
        if (!end.note().isEmpty()) {
            throw new IOException(command.getFirst() + " " + end.note());
        }
        return end.code();
    }

    private static final class Complaint extends ByteArrayOutputStream {
        @Override
        public synchronized void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, Math.min(length, MAX_COMPLAINT_LENGTH - size()));
        }
    }
}
