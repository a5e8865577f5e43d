package dev.reeve.network;

import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * Chooses subnets for new networks.
 *
 * @param seed differs between agents, so that two which choose at once do not meet
 */
record Subnets(List<Subnet> pools, int seed) {
    private static final int BITS = 20;

    /** In {@code taken}, each is with what it is. */
    Subnet choose(Map<Subnet, String> taken) throws IOException {
        for (Subnet pool : pools) {
            // A small pool is cut finer, so that it still serves 16 networks.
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
                + Values.some(pools.stream().map(Subnet::toString).toList())
                + "; give the network one under ipam.config, or set network.pools in agent.yaml");
    }

    static void expectClear(String network, Subnet subnet, Map<Subnet, String> taken) throws IOException {
        for (Map.Entry<Subnet, String> other : taken.entrySet()) {
            if (subnet.overlaps(other.getKey())) {
                throw new IOException("the subnet " + subnet + " of the network " + network + " overlaps "
                        + other.getValue() + "; choose another");
            }
        }
    }
}
