package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.value.ByteSize;
import dev.reeve.manifest.spec.ServiceSpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MicrovmKeysTest {
    private static FakeHost microvm(String keys, String other) {
        return FakeHost.withManifest("services:\n  web: {image: nginx, runtime: microvm, " + keys
                + "}\n  db: {image: redis, " + other + "}\nvolumes: {data: , sized: {driver_opts: {size: 1k}}}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            volumes: [./a:/a]                   | tty: no                    | Use a volume for /a
            volumes: [data:/a], scale: 2        | tty: no                    | Only one microVM at a time
            volumes: [sized:/a]                 | tty: no                    | not a size from 64m
            volumes: ["data:/a:ro"]             | volumes: ["data:/a:ro"]    | only with other microVMs
            volumes: [data:/a]                  | runtime: microvm, volumes: ["data:/a:ro"] | only if all have it :ro
            devices: [/dev/zero]                | tty: no                    | none of the host's devices
            pid: host                           | tty: no                    | shares nothing
            network_mode: host                  | tty: no                    | network stack of its own
            network_mode: "service:db"          | tty: no                    | network stack of its own
            tty: no                             | network_mode: "service:web" | Only the network of a container
            mem_limit: 64m                      | tty: no                    | at least 96m
            mem_limit: 0                        | mem_limit: 0               | fixed amount of memory
            deploy: {resources: {limits: {memory: 0}}} | tty: no             | fixed amount of memory
            cpus: 0.0                           | cpus: 0                    | fixed number of cores
            """)
    void keysThatAMicrovmCannotHonourAreRefused(String keys, String other, String message) {
        assertThat(microvm(keys, other).errors()).singleElement().asString().contains(message);
    }

    @Test
    void itAlwaysHasAMemoryLimitAndDiffersFromItsContainerInOneKey() {
        ServiceSpec vm = microvm("volumes: ['data:/a:ro'], scale: 2", "runtime: microvm, volumes: ['data:/a:ro']")
                .web();
        ServiceSpec container = FakeHost.withManifest(
                        "services: {web: {image: nginx, volumes: ['data:/a:ro']}}\nvolumes: {data: }")
                .web();

        assertThat(vm.limits().memory()).isEqualTo(ByteSize.parse("512m"));
        assertThat(vm.changesSince(container)).containsExactly("runtime");
    }
}
