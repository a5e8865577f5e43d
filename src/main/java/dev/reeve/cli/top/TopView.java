package dev.reeve.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.StatusReport;
import dev.reeve.api.TerminalInput;
import dev.reeve.api.TextStyle;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Tty;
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
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Runs the view. One thread owns the {@link TopModel} and draws it; the others send it changes. */
public final class TopView {
    private static final Duration POLL_PAUSE = Duration.ofSeconds(1);
    private static final Duration FRAME_PAUSE = Duration.ofMillis(30);
    private static final int MAX_CHANGES = 256;
    private static final int KEY_BUFFER_BYTES = 256;

    /** An escape sequence or a single character. */
    private static final Pattern KEY = Pattern.compile("\\e(\\[[0-9;]*.|O.)?|.", Pattern.DOTALL);

    /** Switches to the alternate screen, hides the cursor and disables wrapping. */
    private static final String ENTER = "\033[?1049h\033[?25l\033[?7l";

    private static final String LEAVE = "\033[?7h\033[?25h\033[?1049l";

    private final RequestHandler handler;
    private final @Nullable String project;
    private final TopModel model = new TopModel();
    private final TopRenderer renderer;
    private final BlockingQueue<Runnable> changes = new ArrayBlockingQueue<>(MAX_CHANGES);
    private final LogTail tail;
    private final KeyHandler keys = new KeyHandler(model, this::submit);

    /** {@code project} is null for all. */
    public TopView(RequestHandler handler, @Nullable String project, boolean fleet, boolean coloured) {
        this.handler = handler;
        this.project = project;
        this.renderer = new TopRenderer(new TextStyle(coloured), project, fleet);
        this.tail = new LogTail(handler, this::redraw);
    }

    /** Returns when the user quits. The terminal is restored however this process ends, short of SIGKILL. */
    public void run(TerminalInput keyboard, OutputStream terminal) throws InterruptedException {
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
        Thread.startVirtualThread(Threads.untilInterrupted(this::poll));
        while (!keys.hasQuit()) {
            tail.follow(model.selected().map(ServiceStatus::id).orElse(null));
            Tty.Size size = Tty.size();
            String frame = renderer.draw(model, tail.lines(), keys.line(), size.columns(), size.rows());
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

    /** An escape sequence arrives in one write, which distinguishes it from the Escape key. */
    private void read(InputStream input) {
        byte[] buffer = new byte[KEY_BUFFER_BYTES];
        try {
            for (int length = input.read(buffer); length >= 0; length = input.read(buffer)) {
                KEY.matcher(new String(buffer, 0, length, UTF_8))
                        .results()
                        .map(key -> key.group().replace("\033O", "\033["))
                        .forEach(key -> post(() -> keys.press(key)));
            }
        } catch (IOException hungUp) {
            // Treated as the end of the input.
        }
        post(keys::quit);
    }

    private void poll() throws InterruptedException {
        while (true) {
            refresh();
            Thread.sleep(POLL_PAUSE);
        }
    }

    private void refresh() throws InterruptedException {
        try {
            StatusReport status = handler.handle(new StatusRequest.Status(project));
            long now = CurrentProcess.monotonicMillis();
            post(() -> model.update(status, now));
        } catch (IOException | UncheckedIOException | RefusedException failure) {
            post(() -> model.showFailure(String.valueOf(failure.getMessage())));
        }
    }

    private void submit(ServiceAction action) {
        Thread.startVirtualThread(() -> {
            try {
                ChangeResult outcome = action.sendTo(handler);
                post(() -> keys.finished(action, outcome));
            } catch (RefusedException refused) {
                post(() -> keys.refused(action, requireNonNull(refused.getMessage()), refused.dependents()));
            } catch (IOException | UncheckedIOException | InterruptedException failure) {
                post(() -> keys.refused(action, String.valueOf(failure.getMessage()), List.of()));
            }
        });
    }
}
