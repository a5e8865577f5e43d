package dev.reeve.host.daemon;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's connection to its keeper. It answers pings, and starts another keeper if that one dies. */
public final class KeeperLink {
    private static final Logger LOG = LoggerFactory.getLogger(KeeperLink.class);

    /** Long enough for a command that has stopped the keeper to stop the agent too. */
    private static final Duration INITIAL_DELAY = Duration.ofMillis(200);

    private static final Duration MAX_DELAY = Duration.ofSeconds(30);
    private static final byte ALIVE = '!';
    private static final byte STOPPING = 'S';

    private final Keeper keeper;
    private final DaemonProcess daemon;
    private final BackgroundTasks.Step livenessCheck;
    private volatile @Nullable SocketChannel channel;
    private volatile boolean stopping;

    private KeeperLink(Keeper keeper, DaemonProcess daemon, BackgroundTasks.Step livenessCheck) {
        this.keeper = keeper;
        this.daemon = daemon;
        this.livenessCheck = livenessCheck;
    }

    /** {@code livenessCheck} returns if the agent works, and hangs if it is stuck. */
    public static KeeperLink start(Keeper keeper, DaemonProcess daemon, BackgroundTasks.Step livenessCheck) {
        KeeperLink link = new KeeperLink(keeper, daemon, livenessCheck);
        Thread.ofPlatform().daemon().name("keeper-link").start(Threads.untilInterrupted(link::run));
        return link;
    }

    private void run() throws InterruptedException {
        Duration delay = INITIAL_DELAY;
        while (true) {
            boolean wasLinked = answerPings();
            delay = wasLinked ? INITIAL_DELAY : delay;
            Thread.sleep(delay);
            if (stopping || !daemon.holdsLock()) {
                return;
            }
            replaceKeeper();
            delay = Durations.nextBackoff(delay, MAX_DELAY);
        }
    }

    /** Answers pings until the keeper is gone. Returns false if there was no keeper to connect to. */
    private boolean answerPings() throws InterruptedException {
        boolean linked = false;
        try (SocketChannel connected = UnixSockets.connect(keeper.files().keeperSocket())) {
            linked = true;
            if (channel != null) {
                LOG.warn("the keeper had died, and another has been started");
            }
            channel = connected;
            while (connected.read(ByteBuffer.allocate(1)) >= 0) {
                livenessCheck.run();
                connected.write(ByteBuffer.wrap(new byte[] {ALIVE}));
            }
        } catch (IOException gone) {
            // The caller starts another keeper.
        }
        return linked;
    }

    private void replaceKeeper() {
        try {
            if (!Keeper.runsFor(keeper.files())) {
                keeper.adoptThisProcess();
            }
        } catch (IOException failure) {
            LOG.warn("cannot start a keeper, so nothing restarts this agent after a crash: {}", Errno.explain(failure));
        }
    }

    /** Notifies the keeper that the agent's exit is not a crash. */
    public void announceStop() {
        stopping = true;
        SocketChannel connected = channel;
        try {
            if (connected != null) {
                connected.write(ByteBuffer.wrap(new byte[] {STOPPING}));
            }
        } catch (IOException gone) {
            // Without a keeper, nothing restarts the agent anyway.
        }
    }
}
