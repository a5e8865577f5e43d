package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.AppArmorPolicy;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.daemon.BuildDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Set;
import java.util.zip.CRC32;

/**
 * Since 23.10, Ubuntu gives an unprivileged user's new user namespace no capabilities, unless an AppArmor profile
 * exempts the program that creates it. In Reeve, only the shim creates user namespaces.
 */
public final class UserNamespaceRestriction {
    private static final Path SYSCTL = Path.of("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");

    /** The kernel still creates the namespace, so the failure comes in the first of these steps to need a capability. */
    private static final Set<String> STEPS = Set.of("user_namespace", "namespaces", "mounts", "capabilities");

    private UserNamespaceRestriction() {}

    /** Returns the cause and the remedy if the restriction explains a failure in this step. */
    static Optional<Objection> explain(String step, int errno) {
        return STEPS.contains(step) && (errno == Errno.EPERM || errno == Errno.EACCES) && applies()
                ? Optional.of(new Objection(
                        "AppArmor denies this user's programs their user namespaces"
                                + " (kernel.apparmor_restrict_unprivileged_userns is 1), and no profile exempts Reeve",
                        "run `reeve doctor --apparmor-profile userns | sudo tee /etc/apparmor.d/reeve-userns-$USER | sudo apparmor_parser -r`"
                                + " and then `reeve agent stop`, or install Reeve's .deb, or run the agent as root"))
                : Optional.empty();
    }

    private static boolean applies() {
        try {
            return CurrentProcess.uid() != 0
                    && Files.readString(SYSCTL).startsWith("1")
                    && !(AppArmorPolicy.isEnabled()
                            && AppArmorPolicy.isLoaded(
                                    profileName(BuildDirectory.current().shim().toRealPath())));
        } catch (IOException notOnThisKernel) {
            return false;
        }
    }

    /**
     * Returns a profile, for AppArmor 4 or later, that exempts this shim and those of sibling builds. Its name depends
     * on their directory, so that one installation's profile does not replace another's.
     */
    public static String profileFor(Path shim) {
        return """
                abi <abi/4.0>,

                # Lets Reeve make the user namespaces of a plain user's containers, sandboxes, builds and microVMs.
                profile %s "%s/*/%s" flags=(unconfined) {
                  userns,
                }
                """.formatted(profileName(shim), escape(buildsOf(shim)), shim.getFileName());
    }

    private static String profileName(Path shim) {
        CRC32 checksum = new CRC32();
        checksum.update(buildsOf(shim).getBytes(UTF_8));
        return "reeve-shim-" + HexFormat.of().toHexDigits((int) checksum.getValue());
    }

    private static String buildsOf(Path shim) {
        return requireNonNull(requireNonNull(shim.getParent()).getParent()).toString();
    }

    /** Escapes the characters that AppArmor would read as a pattern or as the end of the string. */
    private static String escape(String path) {
        StringBuilder escaped = new StringBuilder();
        for (byte next : path.getBytes(UTF_8)) {
            boolean plain = next > 0 && (Character.isLetterOrDigit(next) || "/._-".indexOf(next) >= 0);
            escaped.append(
                    plain ? Character.toString(next) : "\\x" + HexFormat.of().toHexDigits(next));
        }
        return escaped.toString();
    }
}
