package dev.reeve.agent;

import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.DriverRegistry;
import dev.reeve.driver.RuntimeDriver;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.container.ContainerDriver;
import dev.reeve.driver.microvm.MicrovmDriver;
import dev.reeve.driver.process.ProcessDriver;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.manifest.spec.RuntimeSpec;
import java.util.List;

/** Connects each kind of runtime to its driver. */
final class BuiltinDrivers implements DriverRegistry {
    private final RuntimeDriver process;
    private final RuntimeDriver container;
    private final RuntimeDriver microvm;

    BuiltinDrivers(
            UserNamespace userNamespace, ContainerResources resources, MicrovmHost microvmHost, Ulimit fileLimit) {
        process = new ProcessDriver(userNamespace.capabilities(), fileLimit, resources.networks()::variables);
        container = new ContainerDriver(userNamespace, resources, fileLimit);
        microvm = new MicrovmDriver(userNamespace, resources, microvmHost);
    }

    @Override
    public RuntimeDriver driverFor(RuntimeSpec runtime) {
        return switch (runtime) {
            case RuntimeSpec.HostProcess _ -> process;
            case RuntimeSpec.Container _ -> container;
            case RuntimeSpec.Microvm _ -> microvm;
        };
    }

    @Override
    public List<RuntimeDriver> all() {
        return List.of(process, container, microvm);
    }
}
