package dev.reeve.driver.container;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.driver.TestHost;
import dev.reeve.driver.common.ContainerContext;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class OciConfigTest {
    @TempDir
    Path directory;

    /** It is unconfined, so that building it loads no AppArmor profile. */
    private JsonNode config(String keys, String... securityOptions) throws Exception {
        TestHost host = new TestHost(directory);
        ContainerContext context = host.container(
                "security_opt: [apparmor=unconfined, " + String.join(", ", securityOptions) + "], " + keys);
        OciMounts mounts = new OciMounts(context.container().privileges(), TunAccess.NONE, directory);
        OciConfig config = new OciConfig(host.userNamespace(), context, TestHost.FILE_LIMIT);
        return JsonMapper.shared()
                .readTree(Json.write(config.document(context.run().mainCommand(), false, directory, mounts)));
    }

    private static List<String> strings(JsonNode array) {
        return array.valueStream().map(JsonNode::asString).toList();
    }

    @Test
    void aDefaultContainerIsIsolatedAndRunsAsItsUser() throws Exception {
        JsonNode config = config("");

        assertThat(config.at("/linux/namespaces").findValuesAsString("type"))
                .contains("mount", "pid", "ipc", "uts", "network");
        assertThat(strings(config.at("/linux/maskedPaths"))).contains("/proc/kcore");
        assertThat(config.at("/linux/seccomp/defaultErrnoRet").asInt()).isEqualTo(Errno.ENOSYS);
        assertThat(strings(config.at("/hooks/createContainer/0/args"))).endsWith("nodev", directory.toString());
        assertThat(config.at("/hostname").asString()).isEqualTo("web");
        assertThat(config.at("/process/cwd").asString()).isEqualTo("/app");
        assertThat(config.at("/process/user/uid").asInt()).isEqualTo(70);
        assertThat(strings(config.at("/process/env"))).contains("HOME=/home/web", "REEVE_RUN_ID=ab");
        assertThat(strings(config.at("/process/capabilities/bounding")))
                .contains("CAP_CHOWN")
                .doesNotContain("CAP_SYS_ADMIN");
        assertThat(config.at("/process/rlimits/0/soft").asLong()).isEqualTo(TestHost.FILE_LIMIT.hard());
    }

    @Test
    void sharedNamespacesAreNotCreated() throws Exception {
        JsonNode config = config("network_mode: host, pid: host, uts: host");

        assertThat(config.at("/linux/namespaces").findValuesAsString("type"))
                .contains("mount", "ipc")
                .doesNotContain("network", "pid", "uts");
        assertThat(config.has("hostname")).isFalse();
        assertThat(config.at("/linux/sysctl")).isEmpty();
    }

    @Test
    void aPrivilegedContainerHasNoMasksFilterOrHook() throws Exception {
        JsonNode config = config("privileged: true");

        assertThat(config.get("linux").propertyNames()).doesNotContain("maskedPaths", "readonlyPaths", "seccomp");
        assertThat(config.has("hooks")).isFalse();
    }

    @Test
    void declaredRestrictionsAndLimitsOverrideTheDefaults() throws Exception {
        JsonNode config = config(
                "read_only: true, cap_drop: [ALL], ulimits: {nofile: 64, memlock: -1}, sysctls: {net.ipv4.ip_unprivileged_port_start: 80}",
                "no-new-privileges");

        assertThat(config.at("/root/readonly").asBoolean()).isTrue();
        assertThat(config.at("/process/noNewPrivileges").asBoolean()).isTrue();
        assertThat(config.at("/process/capabilities").get("bounding")).isEmpty();
        assertThat(config.at("/process/rlimits").findValuesAsString("hard"))
                .containsExactly("64", "18446744073709551615");
        assertThat(config.at("/linux/sysctl/net.ipv4.ip_unprivileged_port_start")
                        .asString())
                .isEqualTo("80");
    }
}
