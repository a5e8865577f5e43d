package dev.reeve.base.linux;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Proxy;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Controls this process's terminal and its signals, for a command that runs without the thin client. */
public final class Tty {
    private static final int TERMIOS_BYTES = 64;
    private static final int GET_WINDOW_SIZE = 0x5413;
    private static final int SIGTTIN = 21;
    private static final int SIGQUIT = 3;
    private static final int DEFAULT_ACTION = 0;
    private static final int IGNORE = 1;

    private static byte @Nullable [] originalModes;

    public record Size(int columns, int rows) {}

    private Tty() {}

    /** Returns the size of the first standard stream that is a terminal, or zeros if there is none. */
    public static Size size() {
        MemorySegment size = Libc.struct(4 * Short.BYTES);
        boolean _ = IntStream.of(2, 1, 0)
                .anyMatch(stream -> (int) Libc.callUnchecked("ioctl", stream, GET_WINDOW_SIZE, size) == 0);
        return new Size(size.getAtIndex(ValueLayout.JAVA_SHORT, 1), size.getAtIndex(ValueLayout.JAVA_SHORT, 0));
    }

    /** Switches standard input to raw mode or back, if it is a terminal. The mode is restored when the JVM exits. */
    public static synchronized void setRaw(boolean raw) {
        byte[] current = new byte[TERMIOS_BYTES];
        if (originalModes == null && raw && (int) Libc.callUnchecked("tcgetattr", 0, current) == 0) {
            originalModes = current;
            Runtime.getRuntime().addShutdownHook(new Thread(() -> setRaw(false)));
        }
        if (originalModes != null) {
            byte[] modes = originalModes.clone();
            if (raw) {
                Libc.callUnchecked("cfmakeraw", modes);
            }
            Libc.callUnchecked("tcsetattr", 0, 0, modes);
        }
    }

    /** Makes a background job's terminal reads fail, instead of stopping the job. */
    public static void failReadsInBackground() {
        Libc.callUnchecked("signal", SIGTTIN, IGNORE);
    }

    /** Makes SIGQUIT end the process. By default, the JVM prints a thread dump and continues. */
    public static void exitOnQuit() {
        Libc.callUnchecked("signal", SIGQUIT, DEFAULT_ACTION);
    }

    /** Replaces the JVM's signal handler. It uses reflection, because the compiler warns about {@code sun.misc}. */
    public static void onSignal(String name, Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            Object callback = Proxy.newProxyInstance(null, new Class<?>[] {handler}, (_, _, _) -> {
                action.run();
                return true;
            });
            Object named = signal.getConstructor(String.class).newInstance(name);
            signal.getMethod("handle", signal, handler).invoke(null, named, callback);
        } catch (ReflectiveOperationException absent) {
            throw new LinkageError("this JVM cannot catch signals", absent);
        }
    }
}
