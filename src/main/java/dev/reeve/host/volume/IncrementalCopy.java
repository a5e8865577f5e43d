package dev.reeve.host.volume;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.linux.StderrTail;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;

/** Runs the shim to copy a directory or a disk file in passes. Each pass copies only the changes. */
final class IncrementalCopy implements StagedCopy {
    /** The copy would have filled the disk that the services write to. */
    static final class NoSpaceException extends IOException {
        NoSpaceException() {
            super("no space is left on the volumes' disk for a copy");
        }
    }

    private static final int EXIT_NO_SPACE = 3;
    private static final long MAX_RESERVE_BYTES = 256 << 20;
    private static final int RESERVE_DIVISOR = 20;

    private final Pipe commands;
    private final FutureTask<Boolean> session;
    private final Thread thread;
    private volatile CompletableFuture<Boolean> pass = CompletableFuture.completedFuture(true);
    private volatile boolean ended;

    /** Keeps its working files next to {@code target}. */
    IncrementalCopy(UserNamespace userNamespace, Path source, Path target) throws IOException {
        long disk = Files.getFileStore(requireNonNull(target.getParent())).getTotalSpace();
        String reserve = Long.toString(Math.min(MAX_RESERVE_BYTES, disk / RESERVE_DIVISOR));
        String shim = BuildDirectory.current().shim().toString();
        String pool = target.resolveSibling("pool").toString();
        List<String> command = List.of(shim, "mirror", source.toString(), pool, target.toString(), reserve);
        HostTool tool = userNamespace.tool(command, userNamespace.asRoot(new ShimRequest()));
        commands = Pipe.open();
        session = new FutureTask<>(() -> run(tool));
        thread = Threads.platform("mirror").start(session);
    }

    private boolean run(HostTool tool) throws IOException, InterruptedException {
        OutputStream replies = new OutputStream() {
            @Override
            public void write(int any) {
                pass.complete(true);
            }
        };
        try (InputStream input = Channels.newInputStream(commands.source())) {
            StderrTail stderr = new StderrTail();
            int code = tool.run(input, replies, stderr);
            if (code == EXIT_NO_SPACE) {
                throw new NoSpaceException();
            }
            stderr.throwIfFailed("the copy", code);
            return true;
        } finally {
            ended = true;
            pass.complete(false);
        }
    }

    @Override
    public void precopy() throws IOException, InterruptedException {
        send('P');
        awaitPass();
    }

    @Override
    public void capture(CompletableFuture<?> cancelled) throws IOException, InterruptedException {
        send('F');
        BackgroundTasks.resultOf(CompletableFuture.anyOf(pass, cancelled));
        if (pass.isDone()) {
            awaitPass();
        }
    }

    @Override
    public void finish() throws IOException, InterruptedException {
        send('B');
        BackgroundTasks.resultOf(session);
    }

    /** Sends a command, after waiting for any cancelled capture that is still running. */
    private void send(char command) throws IOException, InterruptedException {
        awaitPass();
        pass = new CompletableFuture<>();
        try {
            commands.sink().write(ByteBuffer.wrap(new byte[] {(byte) command}));
        } catch (IOException closed) {
            BackgroundTasks.resultOf(session);
            throw closed;
        }
        if (ended) {
            pass.complete(false);
        }
    }

    private void awaitPass() throws IOException, InterruptedException {
        if (!BackgroundTasks.resultOf(pass)) {
            BackgroundTasks.resultOf(session);
            throw new IOException("the copy ended early");
        }
    }

    /** Returns after the shim has stopped writing, so that its files can be removed. */
    @Override
    public void close() throws IOException {
        thread.interrupt();
        Threads.joinUninterruptibly(thread);
        commands.sink().close();
    }
}
