package dev.reeve.base.linux;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Suspends all processes of a cgroup, and any that join it, without their seeing a signal. */
public record CgroupFreezer(Cgroup cgroup, boolean unified) {
    /** Empty if the cgroup is gone, or is in a v1 hierarchy without the freezer. */
    public static Optional<CgroupFreezer> of(Cgroup cgroup) {
        return Optional.of(new CgroupFreezer(cgroup, cgroup.isUnified()))
                .filter(freezer -> Files.exists(freezer.control()));
    }

    /** The file that {@link #thawText} is written to. */
    public Path control() {
        return cgroup.directory().resolve(unified ? "cgroup.freeze" : "freezer.state");
    }

    public String thawText() {
        return unified ? "0" : "THAWED";
    }

    /** Returns true once every process has stopped. Call it again until then: v1 does not retry by itself. */
    public boolean freeze() throws IOException {
        write(unified ? "1" : "FROZEN");
        return isGone()
                || (unified
                        ? cgroup.statistic("cgroup.events", "frozen").orElse(0) == 1
                        : KernelFile.read(control().toString()).startsWith("FROZEN"));
    }

    /** Whether someone has lifted the freeze while processes were left to go on. */
    public boolean wasThawed() {
        return KernelFile.read(control().toString()).strip().equals(thawText())
                && !cgroup.pids().isEmpty();
    }

    public void thaw() throws IOException {
        write(thawText());
    }

    /** By a stream, which unlike a channel also works on a thread that has been interrupted. */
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
