package dev.reeve.top;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.api.Keyboard;
import dev.reeve.api.Outcome;
import dev.reeve.api.Oversight;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.Status;
import dev.reeve.api.Style;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Self;
import dev.reeve.linux.Tty;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.jspecify.annotations.Nullable;

/** Runs the view. One thread owns the {@link Board} and draws it; the others send it changes. */
public final class Top {
    private static final Duration POLL_PAUSE = Duration.ofSeconds(1);
    private static final Duration FRAME_PAUSE = Duration.ofMillis(30);
    private static final int MAX_CHANGES = 256;

    /** The other screen, with no cursor and no wrapping; and back. */
    private static final String ENTER = "\033[?1049h\033[?25l\033[?7l";

    private static final String LEAVE = "\033[?7h\033[?25h\033[?1049l";

    private final Oversight oversight;
    private final @Nullable String project;
    private final Board board = new Board();
    private final Screen screen;
    private final BlockingQueue<Runnable> changes = new ArrayBlockingQueue<>(MAX_CHANGES);
    private final Tail tail;
    private final Prompts prompts = new Prompts(board, this::order);

    /** {@code project} is null for all. */
    public Top(Oversight oversight, @Nullable String project, boolean coloured) {
        this.oversight = oversight;
        this.project = project;
        this.screen = new Screen(new Style(coloured), project, oversight.scope().fleet());
        this.tail = new Tail(oversight, this::redraw);
    }

    /** Returns when the user quits. The terminal is restored however this process ends, short of SIGKILL. */
    public void run(Keyboard keyboard, OutputStream terminal) throws InterruptedException {
        PrintStream out = new PrintStream(terminal, true, UTF_8);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            synchronized (out) {
                out.print(LEAVE);
                out.close();
            }
        }));
        keyboard.setRaw(true);
        out.print(ENTER);
        Tty.onSignal("WINCH", this::redraw);
        Thread.ofPlatform().daemon().start(() -> read(keyboard.input()));
        Thread.startVirtualThread(this::poll);
        while (!prompts.hasQuit()) {
            tail.follow(board.selected().map(ServiceStatus::id).orElse(null));
            Tty.Size size = Tty.size();
            String frame = screen.draw(board, tail.lines(), prompts.line(), size.columns(), size.rows());
            synchronized (out) {
                out.print(frame);
            }
            Thread.sleep(FRAME_PAUSE);
            List<Runnable> due = new ArrayList<>(List.of(changes.take()));
            changes.drainTo(due);
            due.forEach(Runnable::run);
        }
    }

    private void redraw() {
        boolean _ = changes.isEmpty() && changes.offer(() -> {});
    }

    private void post(Runnable change) {
        try {
            changes.put(change);
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private void read(InputStream input) {
        Keys.read(input, key -> post(() -> prompts.press(key)));
        post(prompts::quit);
    }

    private void poll() {
        try {
            while (true) {
                refresh();
                Thread.sleep(POLL_PAUSE);
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private void refresh() throws InterruptedException {
        try {
            Status status = oversight.status(project);
            long now = Self.monotonicMillis();
            post(() -> board.see(status, now));
        } catch (IOException | UncheckedIOException | RefusedException failure) {
            post(() -> board.lose(String.valueOf(failure.getMessage())));
        }
    }

    private void order(Order order) {
        Thread.startVirtualThread(() -> {
            try {
                Outcome outcome = order.giveTo(oversight);
                post(() -> prompts.concluded(order, outcome));
            } catch (RefusedException refused) {
                post(() -> prompts.refused(order, requireNonNull(refused.getMessage()), refused.dependents()));
            } catch (IOException | UncheckedIOException | InterruptedException failure) {
                post(() -> prompts.refused(order, String.valueOf(failure.getMessage()), List.of()));
            }
        });
    }
}
