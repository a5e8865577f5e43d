package dev.reeve.base.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls the C library. Every call passes six machine words, and the function reads only those that it declares. That
 * works on 64-bit Linux, and lets all calls share one method handle, which is expensive to create.
 */
@SuppressWarnings("restricted")
final class Libc {
    private static final int WORDS = 6;
    private static final Linker LINKER = Linker.nativeLinker();
    private static final Map<String, MemorySegment> FUNCTIONS = new ConcurrentHashMap<>();
    private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO_OFFSET = STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    private static final MethodHandle CALL = LINKER.downcallHandle(
            FunctionDescriptor.of(
                    ValueLayout.JAVA_LONG,
                    Collections.nCopies(WORDS, ValueLayout.JAVA_LONG).toArray(MemoryLayout[]::new)),
            Linker.Option.captureCallState("errno"),
            Linker.Option.firstVariadicArg(WORDS));

    private Libc() {}

    /** Calls a function that returns an int, and -1 with errno on failure. */
    static int call(String name, long... arguments) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(STATE);
            int result = (int) invoke(name, state, arguments);
            if (result == -1) {
                throw new ErrnoException(name, state.get(ValueLayout.JAVA_INT, ERRNO_OFFSET));
            }
            return result;
        }
    }

    /** Calls a function that does not use errno. Cast the result where it is an int. */
    static long callUnchecked(String name, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            return invoke(name, arena.allocate(STATE), arguments);
        }
    }

    static boolean has(String name) {
        return LINKER.defaultLookup().find(name).isPresent();
    }

    static String readString(long address) {
        return MemorySegment.ofAddress(address).reinterpret(Long.MAX_VALUE).getString(0);
    }

    /** Allocates a NULL-terminated array of strings, and returns its address. */
    static long allocateStrings(Arena arena, List<String> values) {
        MemorySegment array = arena.allocate(ValueLayout.ADDRESS, values.size() + 1L);
        for (int i = 0; i < values.size(); i++) {
            array.setAtIndex(ValueLayout.ADDRESS, i, arena.allocateFrom(values.get(i)));
        }
        return array.address();
    }

    private static long invoke(String name, MemorySegment state, long... arguments) {
        MemorySegment function = FUNCTIONS.computeIfAbsent(name, LINKER.defaultLookup()::findOrThrow);
        long[] words = Arrays.copyOf(arguments, WORDS);
        try {
            return (long) CALL.invokeExact(function, state, words[0], words[1], words[2], words[3], words[4], words[5]);
        } catch (Throwable impossible) {
            throw new IllegalStateException("cannot call " + name, impossible);
        }
    }
}
