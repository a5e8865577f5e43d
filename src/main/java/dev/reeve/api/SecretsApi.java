package dev.reeve.api;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The operations on secrets. None gives a value back, and each change is audited. */
public interface SecretsApi {
    /** {@code usedBy} are services, each as {@code PROJECT/SERVICE}. */
    record Info(String name, long version, Instant updated, List<String> usedBy) {}

    /** {@code outcomes} has one for each project in which a service took the version. */
    record Change(String name, long version, boolean changed, boolean ok, List<ChangeResult> outcomes) {}

    List<Info> list() throws IOException, InterruptedException;

    /** Stores a new version, unless the latest is the same, and restarts the services that have another. */
    Change set(String name, SecretValue value, boolean wait, Supplier<AgentApi.Progress> progress)
            throws IOException, InterruptedException;

    /** Refuses while a service uses it. */
    void remove(String name) throws IOException, InterruptedException;

    static RefusedException unset(String name, List<String> known) {
        String hint = Spelling.hint(name, known);
        return new RefusedException(
                ErrorCode.UNKNOWN_SECRET,
                "The secret " + Values.quote(name) + " is not set."
                        + (hint.isEmpty() ? " `reeve secret set " + name + "` sets it from standard input." : hint));
    }

    static RefusedException inUse(String name, List<String> users) {
        return new RefusedException(
                ErrorCode.CONFLICT,
                "The secret " + name + " is used by " + Values.some(users)
                        + ". Take it out of the manifest and run `reeve up`, or run `reeve down`.");
    }

    /** Throws {@link InvalidValueException}. */
    static void checkNew(String name, SecretValue value) {
        SecretValue.checkName(name);
        if (value.reveal().length == 0) {
            throw new InvalidValueException("The secret is empty, so nothing was changed.");
        }
    }

    /** By the secrets' stored names. */
    static Map<String, List<String>> users(Stream<Goal> goals) {
        Map<String, List<String>> users = new HashMap<>();
        goals.forEach(goal -> goal.specs()
                .flatMap(spec -> spec.provisions().secrets().stream())
                .map(SecretUse::source)
                .distinct()
                .forEach(name -> users.computeIfAbsent(name, _ -> new ArrayList<>())
                        .add(goal.project() + "/" + goal.spec().name())));
        return users;
    }
}
