package dev.reeve.agent.health;

import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Durations;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunEvent.Probed.Result;
import dev.reeve.driver.ProbeUnavailableException;
import dev.reeve.driver.RunSockets;
import dev.reeve.driver.ServiceRuntime;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Probe;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.UnaryOperator;

/** Runs a health probe within its timeout. */
public final class Prober {
    private static final int MAX_DETAIL_LENGTH = 200;

    private final ServiceRuntime runtime;

    public Prober(ServiceRuntime runtime) {
        this.runtime = runtime;
    }

    /** Runs one probe. {@code redaction} is applied to the message of any failure. */
    public RunEvent.Probed probe(Effect.Check request, UnaryOperator<String> redaction) throws InterruptedException {
        try {
            Optional<ExpectedPorts> unserved = unservedPorts(request);
            Optional<String> failure = withinTimeout(request);
            if (failure.isPresent()) {
                return report(request, Result.FAILED, redaction.apply(failure.get()));
            }
            return unserved.isPresent()
                    ? classifyEarlyPass(request, unserved.get(), redaction)
                    : report(request, Result.PASSED, "");
        } catch (ProbeUnavailableException unavailable) {
            return report(request, Result.SKIPPED, redaction.apply(String.valueOf(unavailable.getMessage())));
        }
    }

    /**
     * Returns the expected ports if the run has never been ready and is not listening yet. Call this before the probe.
     */
    private Optional<ExpectedPorts> unservedPorts(Effect.Check request) throws InterruptedException {
        Optional<ExpectedPorts> expected = request.ready() ? Optional.empty() : ExpectedPorts.of(request.spec());
        boolean served = expected.isPresent()
                && sockets(request).filter(expected.get()::areServed).isPresent();
        return served ? Optional.empty() : expected;
    }

    /**
     * Classifies a pass from a run that was not listening. Unless a temporary server is still running, the probe must
     * pass again, because one may have answered and then exited.
     */
    private RunEvent.Probed classifyEarlyPass(
            Effect.Check request, ExpectedPorts ports, UnaryOperator<String> redaction)
            throws ProbeUnavailableException, InterruptedException {
        Result pass = sockets(request).map(ports::passWith).orElse(Result.PASSED_DURING_SETUP);
        Optional<String> failure = pass == Result.PASSED_DURING_SETUP ? Optional.empty() : withinTimeout(request);
        if (failure.isPresent()) {
            return report(request, Result.FAILED, redaction.apply(failure.get()));
        }
        return report(request, pass, pass == Result.PASSED ? "" : ports.describeWait());
    }

    /** Returns the run's sockets, or empty if they could not be read in time. */
    private Optional<RunSockets> sockets(Effect.Check request) throws InterruptedException {
        FutureTask<RunSockets> sockets = new FutureTask<>(() -> runtime.sockets(request.id(), request.spec()));
        Thread.startVirtualThread(sockets);
        try {
            return Optional.of(sockets.get(request.check().timeout().toMillis(), TimeUnit.MILLISECONDS));
        } catch (TimeoutException | ExecutionException unknown) {
            return Optional.empty();
        } finally {
            sockets.cancel(true);
        }
    }

    private static RunEvent.Probed report(Effect.Check request, Result result, String detail) {
        return new RunEvent.Probed(request.id(), request.run(), request.probe(), result, tidy(detail));
    }

    /** Runs the probe, and returns its failure message if it fails. */
    private Optional<String> withinTimeout(Effect.Check request)
            throws ProbeUnavailableException, InterruptedException {
        FutureTask<Void> attempt = new FutureTask<>(() -> {
            attempt(request);
            return null;
        });
        // Interrupting a virtual thread closes the socket that it waits on.
        Thread.startVirtualThread(attempt);
        try {
            attempt.get(request.check().timeout().toMillis(), TimeUnit.MILLISECONDS);
            return Optional.empty();
        } catch (TimeoutException late) {
            return Optional.of(subject(request.check().probe()) + " gave no answer within "
                    + Durations.format(request.check().timeout()));
        } catch (ExecutionException failed) {
            String cause = switch (failed.getCause()) {
                case ProbeUnavailableException unavailable -> throw unavailable;
                case UnknownHostException _ -> "unknown host";
                case EOFException _ -> "the connection was closed early";
                case IOException other -> Errno.reason(other);
                case null, default -> String.valueOf(failed.getCause());
            };
            return Optional.of(subject(request.check().probe()) + ": " + cause);
        } finally {
            attempt.cancel(true);
        }
    }

    private void attempt(Effect.Check request) throws IOException, InterruptedException {
        ProbeDialer dialer = address -> runtime.connect(request.id(), request.spec(), address);
        switch (request.check().probe()) {
            case Probe.Run(CommandLine command) -> {
                ServiceRuntime.CommandResult result = runtime.probe(request.id(), request.spec(), command);
                if (result.code() != 0) {
                    throw new IOException(
                            "exit code " + result.code() + (result.output().isBlank() ? "" : ": " + result.output()));
                }
            }
            case Probe.Tcp(Endpoint endpoint) ->
                dialer.connect(endpoint.host(), endpoint.port()).close();
            case Probe.Socks5(Endpoint endpoint) -> {
                try (Socket socket = dialer.connect(endpoint.host(), endpoint.port())) {
                    Socks5Handshake.perform(socket, endpoint.login());
                }
            }
            case Probe.Http http -> new HttpProbe(dialer).expectStatus(http);
            case Probe.AdGuard adguard -> new HttpProbe(dialer).expectAdGuardRunning(adguard);
        }
    }

    /** Describes the probe without any password or query string. */
    private static String subject(Probe probe) {
        return switch (probe) {
            case Probe.Run _ -> "health check";
            case Probe.Tcp tcp -> "tcp " + tcp.endpoint().address();
            case Probe.Socks5 socks5 -> "socks5 " + socks5.endpoint().address();
            case Probe.Http http -> subject(http.url());
            case Probe.AdGuard adguard -> "AdGuard Home at " + subject(adguard.url());
        };
    }

    private static String subject(URI url) {
        return url.getScheme() + "://" + url.getHost() + (url.getPort() < 0 ? "" : ":" + url.getPort())
                + url.getRawPath();
    }

    private static String tidy(String detail) {
        String line = detail.replaceAll("[\\s\\p{Cc}]+", " ").strip();
        return line.length() > MAX_DETAIL_LENGTH ? line.substring(0, MAX_DETAIL_LENGTH) + "…" : line;
    }
}
