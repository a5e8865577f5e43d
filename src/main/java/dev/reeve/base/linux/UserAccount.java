package dev.reeve.base.linux;

import dev.reeve.base.concurrent.Threads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The user and groups that a process runs as. Lookups use the C library, so LDAP and similar services work. A user
 * without a passwd entry has the numeric id as its name.
 */
public record UserAccount(int uid, int gid, List<Integer> groups, String name, String home) {
    private static final int ENTRY_BYTES = 64;
    private static final int FIRST_BUFFER_BYTES = 4 << 10;
    private static final int MAX_BUFFER_BYTES = 64 << 20;
    private static final int MAX_GROUPS = 65_536;

    // Offsets in struct passwd and struct group.
    private static final int NAME = 0;
    private static final int ID = 16;
    private static final int PRIMARY_GROUP = 20;
    private static final int HOME = 32;

    /** The user or group cannot be used. The message is written for the user. */
    public static final class UnusableException extends Exception {
        UnusableException(String message) {
            super(message);
        }
    }

    /** Resolves {@code USER[:GROUP]}, given as names or numbers, and checks that this process can switch to it. */
    public static UserAccount resolve(String text) throws UnusableException {
        // If a directory service is down, the C library blocks and cannot be interrupted.
        try {
            return Threads.submit("user lookup", () -> resolveHere(text)).get();
        } catch (ExecutionException failed) {
            if (failed.getCause() instanceof UnusableException unusable) {
                throw unusable;
            }
            throw new IllegalStateException(failed);
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new UnusableException("The lookup of the user '" + text + "' was interrupted.");
        }
    }

    private static UserAccount resolveHere(String text) throws UnusableException {
        String[] parts = text.split(":", 2);
        UserAccount account = user(parts[0]);
        if (parts.length == 2) {
            int gid = isNumber(parts[1])
                    ? Integer.parseInt(parts[1])
                    : lookUp("getgrnam_r", parts[1], entry -> entry.get(ValueLayout.JAVA_INT, ID))
                            .orElseThrow(() ->
                                    new UnusableException("There is no group '" + parts[1] + "' on this machine."));
            account = new UserAccount(account.uid, gid, List.of(gid), account.name, account.home);
        }
        boolean otherGroup = parts.length == 2 && account.gid != CurrentProcess.gid();
        if (CurrentProcess.uid() != 0 && (account.uid != CurrentProcess.uid() || otherGroup)) {
            throw new UnusableException("Only an agent that runs as root can run a service as '" + text + "'.");
        }
        return account;
    }

    private static UserAccount user(String text) throws UnusableException {
        Optional<UserAccount> known =
                lookUp(isNumber(text) ? "getpwuid_r" : "getpwnam_r", text, UserAccount::fromEntry);
        if (known.isEmpty() && isNumber(text)) {
            // A container would get group 0, but on the host that group gives access to system files.
            int id = Integer.parseInt(text);
            return new UserAccount(id, id, List.of(id), text, "/");
        }
        return known.orElseThrow(() -> new UnusableException("There is no user '" + text + "' on this machine."));
    }

    private static UserAccount fromEntry(MemorySegment entry) {
        long name = entry.get(ValueLayout.JAVA_LONG, NAME);
        int gid = entry.get(ValueLayout.JAVA_INT, PRIMARY_GROUP);
        int[] groups = new int[MAX_GROUPS];
        int[] count = {MAX_GROUPS};
        Libc.callUnchecked("getgrouplist", name, gid, groups, count);
        List<Integer> found = IntStream.of(groups).limit(count[0]).boxed().toList();
        String home = Libc.readString(entry.get(ValueLayout.JAVA_LONG, HOME));
        return new UserAccount(entry.get(ValueLayout.JAVA_INT, ID), gid, found, Libc.readString(name), home);
    }

    private static <T> Optional<T> lookUp(String function, String key, Function<MemorySegment, T> reader) {
        Object argument = isNumber(key) ? Integer.valueOf(key) : key;
        MemorySegment entry = Libc.struct(ENTRY_BYTES);
        long[] result = new long[1];
        for (int size = FIRST_BUFFER_BYTES; size <= MAX_BUFFER_BYTES; size *= 4) {
            // The entry points into the buffer, which must therefore outlive the call.
            try (Arena arena = Arena.ofConfined()) {
                long buffer = arena.allocate(size, Long.BYTES).address();
                if ((int) Libc.callUnchecked(function, argument, entry, buffer, size, result) != Errno.ERANGE) {
                    return result[0] == 0 ? Optional.empty() : Optional.of(reader.apply(entry));
                }
            }
        }
        return Optional.empty();
    }

    public static boolean isNumber(String text) {
        return text.matches("\\d{1,10}") && Long.parseLong(text) <= Integer.MAX_VALUE;
    }
}
