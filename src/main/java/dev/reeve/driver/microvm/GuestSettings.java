package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Invocation;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.network.RunResolver;
import dev.reeve.host.vm.GuestScript;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.Subnet;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Adds the setup steps that follow a guest's mounts: its network, sysctls, cgroup and working directory. */
final class GuestSettings {
    private static final int SEED_BYTES = 64;
    private static final int NO_LINK_LOCAL_ADDRESS = 1;

    private GuestSettings() {}

    static void addTo(GuestScript setup, ContainerContext context, NetworkAttachment attachment, Invocation invocation)
            throws IOException {
        try (InputStream random = new FileInputStream("/dev/urandom")) {
            setup.add("seed", "/dev/random", random.readNBytes(SEED_BYTES));
        }
        setup.add("raise", "lo");
        for (NetworkAttachment.Link link : attachment.links()) {
            // With any IPv6 address, glibc sorts a name's IPv4 addresses and always picks the same replica.
            String mode = "/proc/sys/net/ipv6/conf/" + link.device() + "/addr_gen_mode";
            setup.add("write_if_present", mode, NO_LINK_LOCAL_ADDRESS);
            String mask = Subnet.address(0xffff_ffffL << (Integer.SIZE - link.bits()) & 0xffff_ffffL);
            setup.add("address", link.device(), link.address(), mask, link.mtu());
        }
        if (attachment.resolver().isPresent()) {
            String device = attachment.links().getFirst().device();
            setup.add("route_loopback", RunResolver.ADDRESS, device);
        }
        attachment.defaultGateway().ifPresent(router -> setup.add("route", router));
        sysctls(context).forEach((key, value) -> setup.add("write", "/proc/sys/" + key.replace('.', '/'), value));
        setup.add("write", GuestCommand.CGROUP.resolveSibling("cgroup.subtree_control"), "+memory +pids")
                .add("folder", GuestCommand.CGROUP);
        // The guest has less memory than this, so the value only shows programs their limit.
        ResourceLimits limits = context.run().spec().limits();
        long memory = requireNonNull(limits.memory()).bytes();
        setup.add("write", GuestCommand.CGROUP.resolve("memory.max"), memory);
        if (limits.pids() != null) {
            setup.add("write", GuestCommand.CGROUP.resolve("pids.max"), limits.pids());
        }
        setup.add("folder", context.workingDir(invocation));
        if (context.privileges().readOnly()) {
            setup.add("seal", "/");
        }
    }

    /** Call this before {@link #addTo}, because a module can add sysctls. */
    static void addTunnels(GuestScript setup, ContainerContext context, Map<String, byte[]> modules) {
        modules.forEach((name, bytes) -> setup.add("module", name, bytes));
        if (!context.privileges().privileged()) {
            setup.add("only_node", Privileges.Device.TUN.target(), SystemPaths.TUN_MAJOR, SystemPaths.TUN_MINOR);
        }
    }

    private static Map<String, String> sysctls(ContainerContext context) {
        Map<String, String> sysctls = new TreeMap<>(Map.of("kernel.hostname", context.hostname()));
        sysctls.put("net.ipv4.ip_unprivileged_port_start", "0");
        sysctls.put("net.ipv4.ping_group_range", "0 " + Integer.MAX_VALUE);
        Optional.ofNullable(context.container().networking().domain())
                .ifPresent(domain -> sysctls.put("kernel.domainname", domain));
        sysctls.putAll(context.privileges().sysctls());
        return sysctls;
    }
}
