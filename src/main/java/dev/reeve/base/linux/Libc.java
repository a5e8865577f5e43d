package dev.reeve.base.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls the C library. Every call passes six machine words, and the function reads only those that it declares. That
 * works on 64-bit Linux, and lets all calls share one method handle, which is expensive to create.
 *
 * <p>A number is passed by value. A string or a path becomes a C string in UTF-8, and a list of strings becomes a
 * NULL-terminated array. An array or a {@link #struct} is copied to native memory for the call, and back afterwards.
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
    static int call(String name, Object... arguments) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(STATE);
            int result = (int) invoke(name, arena, state, arguments);
            if (result == -1) {
                throw new ErrnoException(name, state.get(ValueLayout.JAVA_INT, ERRNO_OFFSET));
            }
            return result;
        }
    }

    /** Calls a function that does not use errno. Cast the result where it is an int. */
    static long callUnchecked(String name, Object... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            return invoke(name, arena, arena.allocate(STATE), arguments);
        }
    }

    static boolean has(String name) {
        return LINKER.defaultLookup().find(name).isPresent();
    }

    static String readString(long address) {
        return MemorySegment.ofAddress(address).reinterpret(Long.MAX_VALUE).getString(0);
    }

    /** Returns zeroed heap memory for a struct, aligned and padded to 8 bytes. */
    static MemorySegment struct(int bytes) {
        return MemorySegment.ofArray(new long[Math.ceilDiv(bytes, Long.BYTES)]);
    }

    private static long invoke(String name, Arena arena, MemorySegment state, Object[] arguments) {
        MemorySegment function = FUNCTIONS.computeIfAbsent(name, LINKER.defaultLookup()::findOrThrow);
        List<Runnable> copyBack = new ArrayList<>();
        long[] words = new long[WORDS];
        for (int i = 0; i < arguments.length; i++) {
            words[i] = toWord(arguments[i], arena, copyBack);
        }
        try {
            return (long) CALL.invokeExact(function, state, words[0], words[1], words[2], words[3], words[4], words[5]);
        } catch (Throwable impossible) {
            throw new IllegalStateException("cannot call " + name, impossible);
        } finally {
            copyBack.forEach(Runnable::run);
        }
    }

    private static long toWord(Object argument, Arena arena, List<Runnable> copyBack) {
        return switch (argument) {
            case Number number -> number.longValue();
            case String _, Path _ -> arena.allocateFrom(argument.toString()).address();
            case List<?> items -> {
                long[] pointers = new long[items.size() + 1];
                for (int i = 0; i < items.size(); i++) {
                    pointers[i] = toWord(items.get(i), arena, copyBack);
                }
                yield toWord(pointers, arena, copyBack);
            }
            case byte[] array -> toWord(MemorySegment.ofArray(array), arena, copyBack);
            case int[] array -> toWord(MemorySegment.ofArray(array), arena, copyBack);
            case long[] array -> toWord(MemorySegment.ofArray(array), arena, copyBack);
            case MemorySegment heap -> {
                MemorySegment copy = arena.allocate(heap.byteSize(), Long.BYTES).copyFrom(heap);
                copyBack.add(() -> heap.copyFrom(copy));
                yield copy.address();
            }
            default -> throw new IllegalArgumentException("cannot pass a " + argument.getClass());
        };
    }
}
