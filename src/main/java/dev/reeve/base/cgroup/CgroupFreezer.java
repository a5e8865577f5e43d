package dev.reeve.base.cgroup;

import dev.reeve.base.linux.KernelFile;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Suspends all processes in a cgroup, including any that join later, without sending them a signal. */
public record CgroupFreezer(Cgroup cgroup, boolean unified) {
    /** Returns empty if the cgroup is gone, or is in a v1 hierarchy without the freezer. */
    public static Optional<CgroupFreezer> of(Cgroup cgroup) {
        return Optional.of(new CgroupFreezer(cgroup, cgroup.isUnified()))
                .filter(freezer -> Files.exists(freezer.control()));
    }

    /** Returns the control file. Writing {@link #thawText} to it thaws the cgroup. */
    public Path control() {
        return cgroup.directory().resolve(unified ? "cgroup.freeze" : "freezer.state");
    }

    public String thawText() {
        return unified ? "0" : "THAWED";
    }

    /** Requests a freeze. Call it until it returns true (all processes have stopped), because v1 does not retry. */
    public boolean freeze() throws IOException {
        write(unified ? "1" : "FROZEN");
        return isGone()
                || (unified
                        ? cgroup.statistic("cgroup.events", "frozen").orElse(0) == 1
                        : KernelFile.read(control().toString()).startsWith("FROZEN"));
    }

    /** Whether the cgroup has been thawed and still contains processes. */
    public boolean wasThawed() {
        return KernelFile.read(control().toString()).strip().equals(thawText())
                && !cgroup.pids().isEmpty();
    }

    public void thaw() throws IOException {
        write(thawText());
    }

    /** Uses a stream, because a channel does not work on an interrupted thread. */
    private void write(String text) throws IOException {
        try (FileOutputStream file = new FileOutputStream(control().toFile())) {
            file.write(text.getBytes(StandardCharsets.US_ASCII));
        } catch (IOException refused) {
            if (!isGone()) {
                throw refused;
            }
        }
    }

    private boolean isGone() {
        return Files.notExists(control());
    }
}
