package dev.reeve.base.http;

import dev.reeve.base.concurrent.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hc.client5.http.DnsResolver;

/** Resolves every address of a host. Addresses that have answered come first, so a dead one delays only one request. */
final class AddressResolver implements DnsResolver {
    private final boolean resolvedByProxy;
    private final Set<InetSocketAddress> answered = ConcurrentHashMap.newKeySet();

    /** A SOCKS proxy resolves names itself. */
    AddressResolver(boolean resolvedByProxy) {
        this.resolvedByProxy = resolvedByProxy;
    }

    void prefer(InetSocketAddress address) {
        answered.add(address);
    }

    @Override
    public List<InetSocketAddress> resolve(String host, int port) throws UnknownHostException {
        if (resolvedByProxy) {
            return List.of(InetSocketAddress.createUnresolved(host, port));
        }
        Set<InetSocketAddress> known = Set.copyOf(answered);
        return Arrays.stream(resolve(host))
                .map(address -> new InetSocketAddress(address, port))
                .sorted(Comparator.comparing(address -> !known.contains(address)))
                .toList();
    }

    /** A lookup would hold a carrier thread, and ignore interrupts. */
    @Override
    public InetAddress[] resolve(String host) throws UnknownHostException {
        try {
            return Threads.runAbandonable("lookup", () -> InetAddress.getAllByName(host));
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new UnknownHostException(host);
        } catch (IOException unknown) {
            throw new UnknownHostException(host);
        }
    }

    @Override
    public String resolveCanonicalHostname(String host) {
        return host;
    }
}
