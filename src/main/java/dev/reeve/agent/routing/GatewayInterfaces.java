package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.manifest.spec.GatewaySpec;
import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Creates and deletes gateways' interfaces and VLANs. */
record GatewayInterfaces(NetworkNamespace host, RoutingNames names) {
    /** Creates a TUN device, which outlives its program and then drops all packets. redsocks uses only its address. */
    void addTunnel(GatewayAllocation allocation) throws IOException, InterruptedException {
        String link = names.tunnel(allocation);
        remove(link);
        ip("tuntap add dev " + link + " mode tun", "address add " + names.address(allocation) + "/32 dev " + link);
        Files.writeString(Path.of("/proc/sys/net/ipv4/conf", link, "src_valid_mark"), "1");
        setUp(link);
    }

    boolean hasTunnel(GatewayAllocation allocation, HostRoutingSnapshot snapshot) {
        HostRoutingSnapshot.Link link = snapshot.links().get(names.tunnel(allocation));
        return link != null && link.up() && link.addresses().equals(List.of(names.address(allocation) + "/32"));
    }

    void routeIntoTunnel(GatewayAllocation allocation, HostRoutingSnapshot snapshot, boolean isNew)
            throws IOException, InterruptedException {
        String table = Integer.toString(names.mark(allocation));
        if (isNew || snapshot.routes().stream().noneMatch(route -> route.table().equals(table) && route.isUnicast())) {
            ip("route replace default dev " + names.tunnel(allocation) + " table " + table);
        }
    }

    void addVlan(GatewayAllocation allocation) throws IOException, InterruptedException {
        GatewaySpec.Vlan vlan = requireNonNull(allocation.vlan());
        String link = names.vlan(allocation);
        remove(link);
        String add = "link add link " + vlan.parent() + " name " + link + " type vlan id " + vlan.id();
        ip(add, "address add " + vlanAddress(allocation) + " dev " + link);
        setUp(link);
    }

    boolean hasVlan(GatewayAllocation allocation, HostRoutingSnapshot snapshot) {
        GatewaySpec.Vlan vlan = requireNonNull(allocation.vlan());
        return new HostRoutingSnapshot.Link(true, List.of(vlanAddress(allocation)), vlan.parent(), vlan.id())
                .equals(snapshot.links().get(names.vlan(allocation)));
    }

    private static String vlanAddress(GatewayAllocation allocation) {
        return allocation.vlanAddress() + "/" + allocation.vlanSubnet().bits();
    }

    private void setUp(String link) throws IOException, InterruptedException {
        if (CurrentProcess.hasIpv6()) {
            Files.writeString(Path.of("/proc/sys/net/ipv6/conf", link, "disable_ipv6"), "1");
        }
        ip("link set " + link + " up");
    }

    /** Deletes a link if it exists. The kernel removes its addresses and routes. */
    void remove(String link) throws IOException, InterruptedException {
        // This reads /proc, because the JDK lists only interfaces that have an address.
        if (Files.exists(Path.of("/proc/sys/net/ipv4/conf", link))) {
            ip("link delete " + link);
        }
    }

    static int indexOf(String link) throws IOException {
        NetworkInterface found = NetworkInterface.getByName(link);
        if (found == null) {
            throw new IOException("its interface " + link + " was removed");
        }
        return found.getIndex();
    }

    private void ip(String... commands) throws IOException, InterruptedException {
        try {
            host.ipBatch(List.of(commands));
        } catch (IOException failure) {
            String why = Errno.explain(failure).replaceFirst("\\.?; Command failed.*", "");
            throw new IOException(why.replace("Error: Unknown device type", "the kernel has no 802.1Q"), failure);
        }
    }
}
