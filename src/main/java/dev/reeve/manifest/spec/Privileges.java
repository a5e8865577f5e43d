package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.ByteSize;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a container may do, and what it shares with its host.
 *
 * @param groups additional groups, by name or number
 * @param apparmorProfile the profile that it names; {@link AppArmorChoice} has the whole choice
 * @param shared which of the host's namespaces it is in, by Compose's keys
 */
public record Privileges(
        boolean privileged,
        List<Capability> capabilities,
        List<String> groups,
        boolean readOnly,
        boolean noNewPrivileges,
        boolean seccomp,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String apparmorProfile,
        List<Device> devices,
        Map<String, String> sysctls,
        List<String> shared,
        ByteSize shmSize,
        @Nullable Integer oomScore) {

    public record Device(String source, String target) {
        public static final Device TUN = new Device("/dev/net/tun", "/dev/net/tun");
    }

    public boolean has(String capability) {
        return capabilities.contains(Capability.parse(capability));
    }
}
