package dev.reeve.host.shim;

import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.RunOutcome;
import java.util.Optional;
import java.util.Set;

/** Why a shim could not start a program. {@code log} is the error log of an intermediate program, or empty. */
public record LaunchFailure(String step, int errno, String log, String program, String workingDir) {
    /** EAGAIN, ENOMEM, ENFILE and EMFILE. */
    private static final Set<Integer> SHORTAGES = Set.of(11, 12, 23, 24);

    private static final Set<Integer> PERMANENT =
            Set.of(Errno.EPERM, Errno.EACCES, Errno.ENOEXEC, Errno.EINVAL, Errno.E2BIG);

    public RunOutcome.LaunchFailed outcome() {
        return new RunOutcome.LaunchFailed(reason(), !PERMANENT.contains(errno));
    }

    boolean isShortage() {
        return SHORTAGES.contains(errno);
    }

    public String reason() {
        return objection().toString();
    }

    public Objection objection() {
        String alternative = switch (step) {
            case "user_namespace" -> errno == Errno.ECANCELED ? "" : ", or set sandbox: false";
            case "namespaces", "mounts", "capabilities" -> "; or turn that part of sandbox off";
            default -> "";
        };
        Objection general = describeStep("its sandbox");
        return specificCause().orElse(new Objection(general.cause(), general.remedy() + alternative));
    }

    /** Returns a better explanation than the step and errno can give, if there is one. */
    public Optional<Objection> specificCause() {
        return UserNamespaceRestriction.explain(step, errno)
                .or(() -> log.isEmpty() ? Optional.empty() : Optional.of(new Objection(log, "")));
    }

    /** Explains the failed step. {@code subject} names what the new namespaces were for. */
    public Objection describeStep(String subject) {
        String cause = Errno.describe(errno);
        return switch (step) {
            case "exec" ->
                new Objection(
                        errno == Errno.ENOENT && !program.contains("/")
                                ? Values.quote(program) + " is not in the service's PATH"
                                : "cannot run " + Values.quote(program) + ": " + cause,
                        "");
            case "working_dir" -> new Objection("cannot enter its working_dir " + workingDir + ": " + cause, "");
            case "ulimits" ->
                new Objection(
                        "cannot set its ulimits (" + cause + ")", "they may be above the agent's own hard limits");
            case "user_namespace" ->
                errno == Errno.ECANCELED
                        ? new Objection(
                                "newuidmap or newgidmap refused this user's ranges",
                                "check /etc/subuid and /etc/subgid")
                        : new Objection(
                                subject + " needs user namespaces, which this machine refuses (" + cause + ")",
                                "set the sysctls user.max_user_namespaces above 0, and where it exists kernel.unprivileged_userns_clone to 1, or run the agent as root");
            case "namespaces", "mounts", "capabilities" ->
                new Objection(
                        "cannot set up the " + step + " of " + subject + " (" + cause + ")",
                        (errno == Errno.ENOSYS
                                ? "that needs Linux 5.12"
                                : "an agent in a container needs CAP_SYS_ADMIN and an unmasked /proc for that, and the sysctls user.max_*_namespaces must allow it"));
            case "join" ->
                new Objection(
                        errno == Errno.ESRCH ? "it is no longer running" : "cannot enter its sandbox: " + cause, "");
            default -> new Objection("cannot set up its " + step + ": " + cause, "");
        };
    }
}
