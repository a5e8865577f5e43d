package dev.reeve.base.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Proxy;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** This process's own terminal and the signals that come from it, for a command that has no thin client before it. */
public final class Tty {
    private static final int TERMIOS_BYTES = 64;
    private static final int GET_WINDOW_SIZE = 0x5413;
    private static final int SIGTTIN = 21;
    private static final int SIGQUIT = 3;
    private static final int DEFAULT_ACTION = 0;
    private static final int IGNORE = 1;

    private static byte @Nullable [] former;

    public record Size(int columns, int rows) {}

    private Tty() {}

    /** Of the first standard stream that is a terminal; zeros if none is. */
    public static Size size() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment size = arena.allocate(ValueLayout.JAVA_SHORT, 4);
            boolean _ = IntStream.of(2, 1, 0)
                    .anyMatch(stream -> (int) Libc.word("ioctl", stream, GET_WINDOW_SIZE, size.address()) == 0);
            return new Size(size.getAtIndex(ValueLayout.JAVA_SHORT, 1), size.getAtIndex(ValueLayout.JAVA_SHORT, 0));
        }
    }

    /** Of standard input, if that is a terminal. It is restored when the JVM exits, too. */
    public static synchronized void setRaw(boolean raw) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment modes = arena.allocate(TERMIOS_BYTES, Long.BYTES);
            if (former == null && raw && (int) Libc.word("tcgetattr", 0, modes.address()) == 0) {
                former = modes.toArray(ValueLayout.JAVA_BYTE);
                Runtime.getRuntime().addShutdownHook(new Thread(() -> setRaw(false)));
            }
            if (former != null) {
                modes.copyFrom(MemorySegment.ofArray(former));
                if (raw) {
                    Libc.word("cfmakeraw", modes.address());
                }
                Libc.word("tcsetattr", 0, 0, modes.address());
            }
        }
    }

    /** Reading its terminal would otherwise stop a background job. */
    public static void failReadsInBackground() {
        Libc.word("signal", SIGTTIN, IGNORE);
    }

    /** The JVM would print its threads among the command's output, and carry on. */
    public static void exitOnQuit() {
        Libc.word("signal", SIGQUIT, DEFAULT_ACTION);
    }

    /** In place of what the JVM does on that signal. By reflection, since the compiler warns of the only class for it. */
    public static void onSignal(String name, Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            signal.getMethod("handle", signal, handler)
                    .invoke(
                            null,
                            signal.getConstructor(String.class).newInstance(name),
                            Proxy.newProxyInstance(null, new Class<?>[] {handler}, (_, _, _) -> {
                                action.run();
                                return true;
                            }));
        } catch (ReflectiveOperationException absent) {
            throw new LinkageError("this JVM cannot catch signals", absent);
        }
    }
}
