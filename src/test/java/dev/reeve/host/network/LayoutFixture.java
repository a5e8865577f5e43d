package dev.reeve.host.network;

import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A layout on a fake host, built from manifests. Automatic subnets are 10.1.0.0/28, then 10.2.0.0/28 and 10.3.0.0/28. */
final class LayoutFixture implements HostResources {
    static final String PREFIX = "rvabcdef";

    final Map<Subnet, String> routes = new HashMap<>();
    final List<Port> listening = new ArrayList<>();
    final LayoutEditor editor = new LayoutEditor(
            NetworkLayout.empty("boot"),
            PREFIX,
            Stream.of("10.1.0.0/28", "10.2.0.0/28", "10.3.0.0/28")
                    .map(Subnet::parse)
                    .toList(),
            () -> this);
    private final Map<InstanceId, ServiceSpec> specs = new HashMap<>();

    /** Returns the instances of a manifest's services, in the project {@code shop}. */
    static Map<InstanceId, ServiceSpec> instances(String manifest) {
        Map<InstanceId, ServiceSpec> instances = new TreeMap<>();
        for (ServiceSpec spec : FakeHost.withManifest(manifest).load().services()) {
            for (int replica = 1; replica <= spec.policy().replicas(); replica++) {
                instances.put(new InstanceId("shop", spec.name(), replica), spec);
            }
        }
        return instances;
    }

    /** Returns the member name of an instance such as {@code web.1}. */
    static String name(String instance) {
        return LaunchRecord.nameOf(id(instance));
    }

    static InstanceId id(String instance) {
        return InstanceId.parse("shop." + instance).orElseThrow();
    }

    LayoutFixture reserve(String manifest) throws IOException, InterruptedException {
        editor.reserve("shop", instances(manifest));
        specs.putAll(instances(manifest));
        return this;
    }

    /** Starts a run of each instance, with the instance's name as its token. */
    LayoutFixture start(String... instances) throws IOException, InterruptedException {
        for (String instance : instances) {
            editor.edit(allocator -> {
                allocator.allocate(name(instance), id(instance), specs.get(id(instance)), true);
                allocator.startRun(name(instance), instance);
            });
        }
        return this;
    }

    void stop(String instance) {
        editor.release(allocator -> allocator.endRun(name(instance), instance));
    }

    NetworkLayout layout() {
        return editor.current();
    }

    NetworkMember member(String instance) {
        return layout().member(name(instance)).orElseThrow();
    }

    String address(String instance) {
        return member(instance).leases().getFirst().address();
    }

    @Override
    public Map<Subnet, String> takenSubnets() {
        return routes;
    }

    @Override
    public int mtu() {
        return 1400;
    }

    @Override
    public boolean isFree(Port port) {
        return listening.stream().noneMatch(port::overlaps);
    }
}
