package dev.reeve.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.linux.Errno;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Makes and removes gateways' interfaces and VLANs. */
record Links(Realm realm, Naming naming) {
    /** A TUN device, which stays when its helper has gone and then drops all. redsocks uses only its address. */
    void addTunnel(Slot slot) throws IOException, InterruptedException {
        String link = naming.tunnel(slot);
        remove(link);
        ip("tuntap add dev " + link + " mode tun", "address add " + naming.address(slot) + "/32 dev " + link);
        Files.writeString(Path.of("/proc/sys/net/ipv4/conf", link, "src_valid_mark"), "1");
        raise(link);
    }

    boolean hasTunnel(Slot slot, Survey survey) {
        return survey.has(naming.tunnel(slot), naming.address(slot) + "/32");
    }

    void routeIntoTunnel(Slot slot, Survey survey, boolean isNew) throws IOException, InterruptedException {
        String table = Integer.toString(naming.number(slot));
        if (isNew || survey.routes().stream().noneMatch(route -> route.table().equals(table) && route.isOrdinary())) {
            ip("route replace default dev " + naming.tunnel(slot) + " table " + table);
        }
    }

    void addVlan(Slot slot) throws IOException, InterruptedException {
        Gateway.Vlan vlan = requireNonNull(slot.vlan());
        String link = naming.vlan(slot);
        remove(link);
        ip(
                "link add link " + vlan.parent() + " name " + link + " type vlan id " + vlan.id(),
                "address add " + vlanAddress(slot) + " dev " + link);
        raise(link);
    }

    boolean hasVlan(Slot slot, Survey survey) {
        Gateway.Vlan vlan = requireNonNull(slot.vlan());
        return new Survey.Link(true, List.of(vlanAddress(slot)), vlan.parent(), vlan.id())
                .equals(survey.links().get(naming.vlan(slot)));
    }

    private static String vlanAddress(Slot slot) {
        return slot.vlanAddress() + "/" + slot.vlanSubnet().bits();
    }

    private void raise(String link) throws IOException, InterruptedException {
        if (Survey.families().contains("-6")) {
            Files.writeString(Path.of("/proc/sys/net/ipv6/conf", link, "disable_ipv6"), "1");
        }
        ip("link set " + link + " up");
    }

    /** Its addresses and routes go with it. */
    void remove(String link) throws IOException, InterruptedException {
        if (exists(link)) {
            ip("link delete " + link);
        }
    }

    /** The JDK lists only interfaces that have an address. */
    static boolean exists(String link) {
        return Files.exists(Path.of("/proc/sys/net/ipv4/conf", link));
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
            realm.plainly("ip", "-batch", "-").run(String.join("\n", commands) + "\n");
        } catch (IOException failure) {
            throw new IOException(
                    Errno.explain(failure)
                            .replaceFirst("\\.?; Command failed.*", "")
                            .replace("Error: Unknown device type", "the kernel has no 802.1Q"),
                    failure);
        }
    }
}
