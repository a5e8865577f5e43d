package dev.reeve.host.volume;

import dev.reeve.base.concurrent.Threads;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.MonitorSocket;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Makes a guest flush and freeze a volume's file system. The guest thaws it when the session or the agent ends. */
final class GuestFreeze implements VolumeFreeze {
    private static final Duration GUEST_TIMEOUT = Duration.ofMinutes(1);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(2);

    private final Pipe input = Pipe.open();
    private final CompletableFuture<Boolean> frozen = new CompletableFuture<>();
    private final FutureTask<Boolean> session;
    private final Thread thread;
    private final String user;

    GuestFreeze(MicrovmHost microvmHost, VolumeAccess.Holder holder) throws IOException {
        user = holder.user();
        HostTool tool =
                microvmHost.toolIn(new MonitorSocket(Path.of(holder.folder())), user, "freeze", holder.target());
        OutputStream acknowledgement = new OutputStream() {
            @Override
            public void write(int any) {
                frozen.complete(true);
            }
        };
        session = new FutureTask<>(() -> {
            try (InputStream held = Channels.newInputStream(input.source())) {
                tool.run(held, acknowledgement);
                return true;
            } finally {
                frozen.complete(false);
                tool.request().target().removeHandover();
            }
        });
        thread = Threads.platform("guest freeze").start(session);
    }

    @Override
    public void begin(Future<?> cancelled) throws IOException, InterruptedException {
        frozen.completeOnTimeout(false, GUEST_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        while (!frozen.isDone() && !cancelled.isDone()) {
            Thread.sleep(POLL_INTERVAL);
        }
        if (!frozen.getNow(true)) {
            String reason = thread.join(Duration.ofSeconds(1)) && session.state() == Future.State.FAILED
                    ? session.exceptionNow().getMessage()
                    : "it does not answer";
            throw new FreezeFailedException(user + " did not freeze the volume (" + reason + ")");
        }
    }

    @Override
    public void end() throws IOException, InterruptedException {
        input.sink().close();
        if (!thread.join(GUEST_TIMEOUT) || session.state() != Future.State.SUCCESS) {
            throw new FreezeFailedException(user + " ended or stopped answering while the volume was copied");
        }
    }

    @Override
    public void close() throws IOException {
        input.sink().close();
        thread.interrupt();
    }
}
