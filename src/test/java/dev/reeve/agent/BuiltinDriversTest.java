package dev.reeve.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.driver.DriverRegistry;
import dev.reeve.driver.RuntimeDriver;
import dev.reeve.driver.TestHost;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.host.network.Networks;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.RuntimeSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BuiltinDriversTest {
    private static Stream<Class<?>> kinds(Class<?> type) {
        return type.isSealed()
                ? Stream.of(type.getPermittedSubclasses()).flatMap(BuiltinDriversTest::kinds)
                : Stream.of(type);
    }

    @Test
    void everyRuntimeHasAListedDriverOfItsName(@TempDir Path directory) throws IOException {
        UserNamespace userNamespace = new TestHost(directory).userNamespace();
        Networks networks = new Networks(userNamespace, "reeve-0123456789abcdef", "boot", List.of());
        ContainerResources resources = new ContainerResources(null, null, null, networks, null);
        DriverRegistry drivers = new BuiltinDrivers(userNamespace, resources, null, TestHost.FILE_LIMIT);
        List<RuntimeSpec> runtimes = Stream.of("command: serve", "image: box", "image: box, runtime: microvm")
                .map(keys -> TestHost.service(keys).runtime())
                .toList();

        assertThat(kinds(RuntimeSpec.class))
                .containsExactlyInAnyOrderElementsOf(
                        runtimes.stream().<Class<?>>map(Object::getClass).toList());
        for (RuntimeSpec runtime : runtimes) {
            RuntimeDriver driver = drivers.driverFor(runtime);
            assertThat(driver).isIn(drivers.all()).returns(runtime.name(), RuntimeDriver::name);
            assertThat(driver.keepsStateFor(runtimes.getLast())).isEqualTo(runtime instanceof RuntimeSpec.FromImage);
        }
    }
}
