package dev.reeve.api.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.FrameStream;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.json.Json;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node's one connection to its server. It carries messages, and channels that the server opens for its calls. Each
 * channel has a flow-control window, so a slow reader delays no other channel.
 */
public final class NodeLink implements AutoCloseable {
    private static final int MAX_FRAME_BYTES = 64 << 20;
    private static final int MAX_CHANNELS = 1024;

    private record Outgoing(char type, ByteBuffer payload, CompletableFuture<Boolean> sent) {}

    private final DuplexStream pipe;
    private final FrameStream frames;
    private final @Nullable Consumer<DuplexStream> callee;
    private final Map<Integer, LinkChannel> channels = new ConcurrentHashMap<>();
    private final AtomicInteger lastChannel = new AtomicInteger();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

    /** Bounded by the channels' windows, and by senders waiting for their messages. */
    private final BlockingQueue<Outgoing> outbox = new LinkedBlockingQueue<>();

    /** Only this thread writes, because interrupting a thread that writes to a socket closes the socket. */
    private final Thread writer;

    /** {@code callee} serves each channel on a new thread. It is null on the end that opens channels. */
    public NodeLink(DuplexStream pipe, @Nullable Consumer<DuplexStream> callee) {
        this.pipe = pipe;
        this.frames = new FrameStream(pipe.in(), pipe.out(), MAX_FRAME_BYTES);
        this.callee = callee;
        this.writer = Thread.startVirtualThread(this::write);
    }

    /** Returns once the message has been written. */
    public void send(LinkMessage message) throws IOException, InterruptedException {
        Outgoing frame =
                new Outgoing('M', ByteBuffer.wrap(Json.write(message).getBytes(UTF_8)), new CompletableFuture<>());
        outbox.add(frame);
        if (closed.isDone() || !BackgroundTasks.resultOf(frame.sent())) {
            throw new EOFException();
        }
    }

    /** One thread must keep calling this, because it also delivers the channels' data. */
    public LinkMessage receive() throws IOException {
        while (true) {
            FrameStream.Frame frame = frames.receive();
            if (frame.type() == 'M') {
                return frame.json(LinkMessage.class);
            }
            if (frame.payload().length < Integer.BYTES) {
                throw new IOException("a frame names no channel");
            }
            ByteBuffer payload = ByteBuffer.wrap(frame.payload());
            dispatch(frame.type(), payload.getInt(), payload);
        }
    }

    private void dispatch(char type, int id, ByteBuffer payload) throws IOException {
        LinkChannel channel = channels.get(id);
        if (type == 'O' && callee != null && channel == null) {
            DuplexStream opened = add(id);
            Thread.startVirtualThread(() -> callee.accept(opened));
        } else if (channel != null) {
            channel.dispatch(type, payload);
        }
    }

    public DuplexStream open() throws IOException {
        if (channels.size() >= MAX_CHANNELS) {
            throw new IOException("it has the limit of " + MAX_CHANNELS + " calls under way");
        }
        int id = lastChannel.incrementAndGet();
        DuplexStream opened = add(id);
        post('O', id, new byte[0]);
        return opened;
    }

    private DuplexStream add(int id) throws IOException {
        LinkChannel channel = new LinkChannel((type, bytes) -> post(type, id, bytes), () -> channels.remove(id));
        channels.put(id, channel);
        if (closed.isDone()) {
            throw new EOFException();
        }
        return channel.pipe();
    }

    private void post(char type, int id, byte[] bytes) {
        if (!closed.isDone()) {
            ByteBuffer payload =
                    ByteBuffer.allocate(Integer.BYTES + bytes.length).putInt(id).put(bytes);
            outbox.add(new Outgoing(type, payload, new CompletableFuture<>()));
        }
    }

    @SuppressWarnings("ByteBufferBackingArray") // each buffer wraps exactly one frame
    private void write() {
        Outgoing next = null;
        try {
            while (true) {
                next = outbox.take();
                frames.queue(next.type(), next.payload().array());
                if (outbox.isEmpty()) {
                    frames.flush();
                }
                next.sent().complete(true);
            }
        } catch (IOException | InterruptedException over) {
            close();
            Stream.concat(Stream.ofNullable(next), outbox.stream())
                    .forEach(frame -> frame.sent().complete(false));
        }
    }

    public boolean isClosed() {
        return closed.isDone();
    }

    @Override
    public void close() {
        if (closed.complete(true)) {
            pipe.close();
            channels.values().forEach(LinkChannel::end);
            writer.interrupt();
        }
    }
}
