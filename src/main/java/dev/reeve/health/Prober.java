package dev.reeve.health;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Errno;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Probe;
import dev.reeve.runtime.ServiceRuntime;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Answers one probe, within its timeout. */
public final class Prober {
    private static final int MAX_DETAIL_LENGTH = 200;

    private final ServiceRuntime runtime;

    public Prober(ServiceRuntime runtime) {
        this.runtime = runtime;
    }

    public Report.Probed probe(Effect.Check request) throws InterruptedException {
        Optional<String> failure = withinTimeout(request).map(Prober::tidy);
        return new Report.Probed(request.id(), request.run(), request.probe(), failure.isEmpty(), failure.orElse(""));
    }

    private Optional<String> withinTimeout(Effect.Check request) throws InterruptedException {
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
        switch (request.check().probe()) {
            case Probe.Run(CommandLine command) -> {
                ServiceRuntime.CommandResult result = runtime.exec(request.id(), request.spec(), command);
                if (result.code() != 0) {
                    throw new IOException(
                            "exit code " + result.code() + (result.output().isBlank() ? "" : ": " + result.output()));
                }
            }
            case Probe.Tcp(Endpoint endpoint) -> connect(endpoint).close();
            case Probe.Socks5(Endpoint endpoint) -> {
                try (Socket socket = connect(endpoint)) {
                    Socks5Handshake.perform(socket, endpoint.login());
                }
            }
            case Probe.Http http -> HttpProbe.expectStatus(http);
            case Probe.AdGuard adguard -> HttpProbe.expectAdGuardRunning(adguard);
        }
    }

    /** Without a host: IPv4's loopback, then IPv6's, since "localhost" may have meant either to the service. */
    private static Socket connect(Endpoint endpoint) throws IOException {
        List<InetAddress> addresses = endpoint.host() == null
                ? List.of(InetAddress.ofLiteral("127.0.0.1"), InetAddress.ofLiteral("::1"))
                : List.of(InetAddress.getAllByName(endpoint.host()));
        IOException first = null;
        for (InetAddress address : addresses) {
            Socket socket = new Socket(Proxy.NO_PROXY);
            try {
                socket.connect(new InetSocketAddress(address, endpoint.port()));
                // With nothing listening, the kernel can pick the target port as the source, and connect it to itself.
                if (socket.getLocalSocketAddress().equals(socket.getRemoteSocketAddress())) {
                    socket.setSoLinger(true, 0);
                    throw new ConnectException("Connection refused");
                }
                return socket;
            } catch (IOException failure) {
                socket.close();
                first = first == null ? failure : first;
            }
        }
        throw requireNonNull(first);
    }

    /** Names the probe without any password or query that it holds. */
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
