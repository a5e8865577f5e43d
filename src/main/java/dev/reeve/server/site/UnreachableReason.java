package dev.reeve.server.site;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.LineOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Why a machine does not answer. */
record UnreachableReason(String reason) {
    private static final Duration BOOT_TIMEOUT = Duration.ofMinutes(10);
    private static final Duration RETRY_DELAY = Duration.ofSeconds(1);
    private static final int SSH_FAILED = 255;
    private static final String WRONG_HOST_KEY = "Host key verification failed";

    /** ssh's messages for a machine that exists but refuses the login. */
    private static final Pattern LOGIN_REFUSED =
            Pattern.compile("Permission denied|authentication failures|" + WRONG_HOST_KEY);

    /** Tries to log in. Returns empty on success. */
    static Optional<UnreachableReason> of(SshTarget machine) throws IOException, InterruptedException {
        LineOutputStream stderr = new LineOutputStream(_ -> {});
        int code = machine.shell("true").run(InputStream.nullInputStream(), OutputStream.nullOutputStream(), stderr);
        String cause = stderr.last().isEmpty() ? "ssh failed" : stderr.last();
        return code == SSH_FAILED ? Optional.of(new UnreachableReason("cannot reach it: " + cause)) : Optional.empty();
    }

    /** Retries the login, because a machine that is booting may not have its users' keys yet. */
    static Optional<UnreachableReason> afterBoot(SshTarget machine, Consumer<String> notes)
            throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + BOOT_TIMEOUT.toMillis();
        Set<UnreachableReason> reported = new HashSet<>();
        Optional<UnreachableReason> failure = of(machine);
        while (failure.isPresent()
                && CurrentProcess.monotonicMillis() < deadline
                && !failure.get().reason().contains(WRONG_HOST_KEY)) {
            failure.filter(reported::add).ifPresent(why -> notes.accept("waiting; " + why.reason()));
            Thread.sleep(RETRY_DELAY);
            failure = of(machine);
        }
        return failure;
    }

    boolean mayNotExist() {
        return !LOGIN_REFUSED.matcher(reason).find();
    }
}
