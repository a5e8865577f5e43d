package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.RunOutcome;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * What a shim was to start, as far as it takes to explain why that failed.
 *
 * @param handover the directory in which a container's launch leaves its complaints
 */
public record LaunchTarget(String program, String workingDir, Optional<Path> handover) {
    private static final int MAX_COMPLAINT_BYTES = 1000;
    private static final Pattern CRUN_COMMAND_FAULT =
            Pattern.compile("executable|not found in|exec container process|chdir");
    private static final Pattern CRUN_NOT_FOUND =
            Pattern.compile("(executable file|cannot find|exec container process|^exec:).*No such file");
    private static final Pattern CRUN_EXEC_FAILED = Pattern.compile("exec container process|^exec: ");

    /** EAGAIN, ENOMEM, ENFILE and EMFILE. */
    private static final Set<Integer> SHORTAGES = Set.of(11, 12, 23, 24);

    /** {@code pairs} name the step that failed, and its errno. */
    public RunOutcome.Refusal refusal(KeyValueText pairs) {
        int errno = (int) pairs.number("errno");
        String complaint = complaint();
        return new RunOutcome.Refusal(
                UserNamespaceRestriction.explain(pairs.text("step"), errno)
                        .orElseGet(() -> complaint.isEmpty() ? reason(pairs.text("step"), errno) : complaint),
                !Set.of(Errno.EPERM, Errno.EACCES, Errno.ENOEXEC, Errno.EINVAL, Errno.E2BIG)
                        .contains(errno));
    }

    /**
     * Whether the fault lies with the command itself, and not with Reeve or the machine.
     *
     * @param throughCrun whether {@code program} is crun, and the command is its to start
     */
    public boolean isAtFault(KeyValueText pairs, boolean throughCrun) {
        if (throughCrun) {
            return CRUN_COMMAND_FAULT.matcher(complaint()).find();
        }
        return Set.of("exec", "working_dir").contains(pairs.text("step"))
                && !SHORTAGES.contains((int) pairs.number("errno"));
    }

    boolean wasNotFound(KeyValueText pairs) {
        return (pairs.text("step").equals("exec") && pairs.number("errno") == Errno.ENOENT)
                || CRUN_NOT_FOUND.matcher(complaint()).find();
    }

    /** crun reports success before its last step, the exec, which fails for a script without an interpreter. */
    boolean failedAfterHandover() {
        return CRUN_EXEC_FAILED.matcher(complaint()).find();
    }

    public void removeHandover() throws IOException {
        if (handover.isPresent()) {
            Directories.removeFlat(handover.get());
        }
    }

    private String complaint() {
        try (InputStream file = new FileInputStream(handover.map(directory -> directory.resolve("complaint"))
                .orElse(Path.of("/dev/null"))
                .toFile())) {
            return new String(file.readNBytes(MAX_COMPLAINT_BYTES), UTF_8)
                    .lines()
                    .map(line ->
                            line.replaceFirst("^(\\d{4}-\\S+Z|reeve): ", "").replaceAll("\\p{Cc}", "?"))
                    .filter(line -> !line.isBlank())
                    .collect(joining("; "));
        } catch (IOException none) {
            return "";
        }
    }

    private String reason(String step, int errno) {
        String cause = Errno.describe(errno);
        return switch (step) {
            case "exec" ->
                errno == Errno.ENOENT && !program.contains("/")
                        ? Values.quote(program) + " is not in the service's PATH"
                        : "cannot run " + Values.quote(program) + ": " + cause;
            case "working_dir" -> "cannot enter its working_dir " + workingDir + ": " + cause;
            case "ulimits" -> "cannot set its ulimits (" + cause + "); they may be above the agent's own hard limits";
            case "user_namespace" ->
                errno == Errno.ECANCELED
                        ? "newuidmap or newgidmap refused this user's ranges; check /etc/subuid and /etc/subgid"
                        : "its sandbox needs user namespaces, which this machine refuses (" + cause
                                + "); set the sysctls user.max_user_namespaces above 0, and where it exists kernel.unprivileged_userns_clone to 1, or run the agent as root, or set sandbox: false";
            case "namespaces", "mounts", "capabilities" ->
                "cannot set up the " + step + " of its sandbox (" + cause + "); "
                        + (errno == Errno.ENOSYS
                                ? "that needs Linux 5.12"
                                : "an agent in a container needs CAP_SYS_ADMIN and an unmasked /proc for that, and the sysctls user.max_*_namespaces must allow it")
                        + "; or turn that part of sandbox off";
            case "join" -> errno == Errno.ESRCH ? "it is no longer running" : "cannot enter its sandbox: " + cause;
            default -> "cannot set up its " + step + ": " + cause;
        };
    }
}
