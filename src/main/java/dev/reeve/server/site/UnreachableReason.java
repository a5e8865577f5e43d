package dev.reeve.server.site;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.LineOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Why a machine does not answer. */
record UnreachableReason(String reason) {
    private static final Duration BOOT_PATIENCE = Duration.ofMinutes(10);
    private static final Duration BOOT_PAUSE = Duration.ofSeconds(1);
    private static final int SSH_FAILED = 255;
    private static final String WRONG_HOST_KEY = "Host key verification failed";

    /** How ssh says that a machine is there, and does not let it in. */
    private static final Pattern TURNED_AWAY =
            Pattern.compile("Permission denied|authentication failures|" + WRONG_HOST_KEY);

    /** Empty if it answers. */
    static Optional<UnreachableReason> of(SshTarget machine) throws IOException, InterruptedException {
        List<String> said = new CopyOnWriteArrayList<>();
        int code = machine.shell("true")
                .run(InputStream.nullInputStream(), OutputStream.nullOutputStream(), new LineOutputStream(said::add));
        return code == SSH_FAILED
                ? Optional.of(
                        new UnreachableReason("cannot reach it: " + (said.isEmpty() ? "ssh failed" : said.getLast())))
                : Optional.empty();
    }

    /** The same, with patience: a machine that boots may not have its users' keys yet. */
    static Optional<UnreachableReason> afterBoot(SshTarget machine, Consumer<String> notes)
            throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + BOOT_PATIENCE.toMillis();
        Set<UnreachableReason> told = new HashSet<>();
        Optional<UnreachableReason> silence = of(machine);
        while (silence.isPresent()
                && CurrentProcess.monotonicMillis() < deadline
                && !silence.get().reason().contains(WRONG_HOST_KEY)) {
            silence.filter(told::add).ifPresent(why -> notes.accept("waiting; " + why.reason()));
            Thread.sleep(BOOT_PAUSE);
            silence = of(machine);
        }
        return silence;
    }

    boolean isAbsence() {
        return !TURNED_AWAY.matcher(reason).find();
    }
}
