package dev.reeve.cli.remote;

import dev.reeve.api.Progress;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.Request;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.wire.ClientCall;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Sends requests to whichever of a fleet's servers responds, and fails over to another when that one goes away. */
public final class FleetClient implements RequestHandler {
    private static final Duration FAILOVER_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration RETRY_PAUSE = Duration.ofMillis(300);

    /** A call that lasted this long had a working server, so the time allowed for failover starts again. */
    private static final Duration STABLE_CALL = Duration.ofSeconds(5);

    private final List<ServerAddress> servers;
    private final ServerDialer dialer;
    private final Consumer<List<String>> trusted;
    private final Consumer<String> warnings;
    private volatile int current;

    /** {@code trusted} receives the fingerprints that identify the servers from now on. */
    public FleetClient(
            List<ServerAddress> servers,
            ServerDialer dialer,
            Consumer<List<String>> trusted,
            Consumer<String> warnings) {
        this.servers = servers;
        this.dialer = dialer;
        this.trusted = trusted;
        this.warnings = warnings;
    }

    /** The server that responded last. */
    public ServerAddress server() {
        return servers.get(current);
    }

    @Override
    public Reply answer(Request<?> request, CallContext call) throws IOException, InterruptedException {
        return forward(request, call);
    }

    private <R> Reply forward(Request<R> request, CallContext call) throws IOException, InterruptedException {
        return request.reply(send(request, call, () -> repeat(request)));
    }

    static <R> Optional<Request<R>> repeat(Request<R> request) {
        return request.mayRepeat() ? Optional.of(request) : Optional.empty();
    }

    /** {@code again} gives the request to send after a lost connection. Without a listener, notes become warnings. */
    <R> R send(Request<R> first, CallContext context, Supplier<Optional<Request<R>>> again)
            throws IOException, InterruptedException {
        CallContext call =
                context.progress().equals(Progress.NONE) ? context.with(Progress.ofNotes(warnings)) : context;
        Request<R> request = first;
        long deadline = 0;
        while (true) {
            DuplexStream pipe = dial(deadline);
            long began = CurrentProcess.monotonicMillis();
            try {
                return ClientCall.call(pipe, request, "", call, trusted);
            } catch (ConnectionLostException cut) {
                String what = "Lost the server " + server() + ": " + cut.getMessage() + ".";
                boolean isNewOutage =
                        deadline == 0 || CurrentProcess.monotonicMillis() - began > STABLE_CALL.toMillis();
                deadline = isNewOutage ? CurrentProcess.monotonicMillis() + FAILOVER_TIMEOUT.toMillis() : deadline;
                Optional<Request<R>> next = again.get();
                if (next.isEmpty() || CurrentProcess.monotonicMillis() > deadline) {
                    throw new RefusedException(
                            ErrorCode.CONNECTION_LOST, what + " The request may already have been carried out.");
                }
                if (isNewOutage) {
                    warnings.accept(what + " Trying again.");
                }
                request = next.get();
                current = (current + 1) % servers.size();
                Thread.sleep(RETRY_PAUSE);
            }
        }
    }

    /** Tries each server once, and then again until the deadline. */
    private DuplexStream dial(long deadline) throws InterruptedException {
        while (true) {
            StringJoiner failures = new StringJoiner("; ");
            for (int tried = 0; tried < servers.size(); tried++) {
                try {
                    return dialer.open(server(), ServerDialer.CALL).pipe();
                } catch (IOException failure) {
                    failures.add(server() + ": " + ServerDialer.reason(failure));
                    current = (current + 1) % servers.size();
                }
            }
            if (CurrentProcess.monotonicMillis() > deadline) {
                throw new RefusedException(
                        ErrorCode.SERVER_UNREACHABLE, "No server of the fleet can be used. " + failures + ".");
            }
            Thread.sleep(RETRY_PAUSE);
        }
    }
}
