package dev.reeve.host.shim;

import java.nio.file.Path;

/** One change that a shim makes in a new mount namespace. An {@code optional} step is skipped if its path is missing. */
public record MountStep(Kind kind, String source, Path target, boolean optional) {
    public static final MountStep NULL_INPUT = new MountStep(Kind.INPUT, "", Path.of("/dev/null"));

    /** Each kind has its name in the shim's protocol. */
    public enum Kind {
        /** Makes every mount below the target read-only. */
        FREEZE("freeze"),
        /** Like {@link #FREEZE}, but mounts that the host adds later still propagate. */
        READ_ONLY("readonly"),
        /** Makes one mount read-only. */
        SEAL("seal"),
        /** Makes a path within a mount read-only. */
        PROTECT("protect"),
        /** Hides a file or directory, if it exists. */
        MASK("mask"),
        /** Disables the device files below the target, except for those that later steps bind. */
        NODEV("nodev"),
        /** Creates a character device. The source is MAJOR:MINOR. */
        NODE("node"),
        /** Makes the target read-only and opens it as standard input. */
        INPUT("input"),
        BIND("bind"),
        BIND_READ_ONLY("view"),
        /** Binds the run's terminal at the target. */
        TERMINAL("terminal"),
        LINK("link"),
        TMPFS("tmpfs"),
        /** A tmpfs that later steps fill and then seal. */
        COVER("tmpfs"),
        /** A tmpfs that allows devices and executables. */
        JAIL("jail"),
        /** The source holds the mount options, with layer paths relative to the target. */
        OVERLAY("overlay"),
        PROC("proc"),
        DEVPTS("devpts"),
        MQUEUE("mqueue");

        final String wireName;

        Kind(String wireName) {
            this.wireName = wireName;
        }
    }

    public MountStep(Kind kind, String source, Path target) {
        this(kind, source, target, false);
    }
}
