package dev.reeve.host.network;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Chooses subnets for new networks. {@code seed} differs between agents, so that simultaneous choices differ. */
record SubnetAllocator(List<Subnet> pools, int seed) {
    private static final int BITS = 20;

    /** Returns a free subnet from the pools. {@code taken} maps each subnet in use to its description. */
    Subnet choose(Map<Subnet, String> taken) throws IOException {
        for (Subnet pool : pools) {
            // A small pool is split into smaller subnets, so that it still holds 16 networks.
            Subnet shape = new Subnet(0, Math.clamp(pool.bits() + 4L, BITS, Math.max(pool.bits(), 28)));
            long count = pool.size() / shape.size();
            for (long step = 0; step < count; step++) {
                Subnet candidate =
                        new Subnet(pool.first() + Math.floorMod(seed + step, count) * shape.size(), shape.bits());
                if (taken.keySet().stream().noneMatch(candidate::overlaps)) {
                    return candidate;
                }
            }
        }
        throw new IOException("no subnet is free in "
                + Values.listAbbreviated(pools.stream().map(Subnet::toString).toList())
                + "; give the network one under ipam.config, or set network.pools in agent.yaml");
    }

    /** Chooses this node's part of a fleet's network. A system-managed overlay may have routes that span the pool. */
    static Subnet within(Overlay overlay, Map<Subnet, String> taken) throws IOException {
        Subnet own = overlay.subnet();
        Map<Subnet, String> others = new LinkedHashMap<>(taken);
        others.remove(overlay.pool());
        others.keySet().removeIf(other -> overlay.device() != null && other.bits() <= own.bits());
        for (Map.Entry<Subnet, String> other : others.entrySet()) {
            if (other.getKey().overlaps(own) && other.getKey().bits() <= own.bits()) {
                throw new IOException("its subnet " + own + " overlaps " + other.getValue()
                        + "; set fleet.pool in server.yaml before nodes join");
            }
        }
        return overlay.blocks()
                .filter(block -> others.keySet().stream().noneMatch(block::overlaps))
                .findFirst()
                .orElseThrow(() -> new IOException("its subnet " + own + " has no room for another network"));
    }

    static void requireNoOverlap(String network, Subnet subnet, Map<Subnet, String> taken) throws IOException {
        for (Map.Entry<Subnet, String> other : taken.entrySet()) {
            if (subnet.overlaps(other.getKey())) {
                throw new IOException("the subnet " + subnet + " of the network " + network + " overlaps "
                        + other.getValue() + "; choose another");
            }
        }
    }
}
