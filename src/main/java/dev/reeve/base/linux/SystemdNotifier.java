package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/** Reports this daemon's state to systemd, as {@code sd_notify} does. It does nothing without a notification socket. */
public final class SystemdNotifier {
    private static final short AF_UNIX = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int MSG_DONTWAIT = 0x40;

    /** Pings often enough that one ping can be lost. */
    private static final int PINGS_PER_PERIOD = 3;

    private SystemdNotifier() {}

    public static void ready() {
        send("READY=1", 0);
    }

    public static void failed(String reason) {
        send("STATUS=" + reason.replace('\n', ' '), 0);
    }

    public static void stopping() {
        send("STOPPING=1", MSG_DONTWAIT);
    }

    /** Sends a watchdog ping. It never blocks, so an event loop can call it. */
    public static void ping() {
        send("WATCHDOG=1", MSG_DONTWAIT);
    }

    /** Returns the interval between pings, or empty if this process has no watchdog. */
    public static Optional<Duration> pingInterval() {
        String own = Long.toString(ProcessHandle.current().pid());
        return Optional.ofNullable(System.getenv("WATCHDOG_USEC"))
                .filter(period -> period.matches("[1-9]\\d{3,17}"))
                .filter(_ -> System.getenv().getOrDefault("WATCHDOG_PID", own).equals(own))
                .map(period -> Duration.ofMillis(Math.max(1, Long.parseLong(period) / 1000 / PINGS_PER_PERIOD)));
    }

    private static void send(String message, int flags) {
        String target = System.getenv().getOrDefault("NOTIFY_SOCKET", "");
        if (!target.startsWith("/") && !target.startsWith("@")) {
            return;
        }
        // Java has no Unix datagram sockets. A name that begins with NUL is an abstract address.
        byte[] name = target.replaceFirst("^@", "\0").getBytes(UTF_8);
        byte[] address = ByteBuffer.allocate(Short.BYTES + name.length)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_UNIX)
                .put(name)
                .array();
        byte[] text = message.getBytes(UTF_8);
        try (Descriptor socket = new Descriptor(Libc.call("socket", AF_UNIX, SOCK_DGRAM | Descriptor.O_CLOEXEC, 0))) {
            Libc.call("sendto", socket.number(), text, text.length, flags, address, address.length);
        } catch (ErrnoException failure) {
            LoggerFactory.getLogger(SystemdNotifier.class)
                    .warn("cannot send {} to systemd: {}", message, Errno.reason(failure));
        }
    }
}
