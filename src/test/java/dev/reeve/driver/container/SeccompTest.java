package dev.reeve.driver.container;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.spec.Capability;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class SeccompTest {
    private static final String ALLOW = "allow";

    /** Evaluates the profile as libseccomp would. Returns {@link #ALLOW} or the errno. */
    private static String verdict(List<Capability> capabilities, TunAccess tun, String call, long... arguments) {
        JsonNode profile = JsonMapper.shared().readTree(Json.write(Seccomp.profile(capabilities, tun)));
        return profile.get("syscalls")
                .valueStream()
                .filter(rule -> rule.get("names")
                        .valueStream()
                        .anyMatch(name -> name.asString().equals(call)))
                .filter(rule -> rule.path("args").valueStream().allMatch(condition -> matches(condition, arguments)))
                .map(rule -> rule.path("errnoRet").asString(ALLOW))
                .findFirst()
                .orElse(profile.get("defaultErrnoRet").asString());
    }

    private static boolean matches(JsonNode condition, long[] arguments) {
        long actual = arguments[condition.get("index").asInt()];
        long value = condition.get("value").asLong();
        return switch (condition.get("op").asString()) {
            case "SCMP_CMP_EQ" -> actual == value;
            case "SCMP_CMP_NE" -> actual != value;
            case "SCMP_CMP_LT" -> actual < value;
            case "SCMP_CMP_GE" -> actual >= value;
            case "SCMP_CMP_MASKED_EQ" ->
                (actual & value) == condition.get("valueTwo").asLong();
            default -> throw new AssertionError(condition);
        };
    }

    @ParameterizedTest
    @CsvSource({
        "read, 0, allow",
        "mount, 0, 1",
        "clone, 0x3d0f00, allow",
        "clone, 0x10000000, 1",
        "clone3, 0, 38",
        "socket, 2, allow",
        "socket, 38, 1",
        "socket, 40, 1",
        "socket, 0x100000028, 1"
    })
    void theDefaultFilterAllowsOrdinaryWorkOnly(String call, String argument, String expected) {
        assertThat(verdict(Capability.CONTAINER_DEFAULTS, TunAccess.NONE, call, Long.decode(argument)))
                .isEqualTo(expected);
    }

    @Test
    void aCapabilityAllowsItsSystemCalls() {
        assertThat(verdict(List.of(Capability.parse("sys_admin")), TunAccess.NONE, "mount"))
                .isEqualTo(ALLOW);
    }

    @ParameterizedTest
    @CsvSource({
        "OWN_NODE, 020000, 0xac8, allow",
        "OWN_NODE, 020000, 0x101, 1",
        "OWN_NODE, 060000, 0x800, 1",
        "OWN_NODE, 010000, 0, allow",
        "HOST_NODE, 020000, 0xac8, 0"
    })
    void tunIsTheOnlyDeviceThatCanBeCreatedInAWorkingDev(TunAccess tun, String mode, String device, String expected) {
        assertThat(verdict(Capability.CONTAINER_DEFAULTS, tun, "mknod", 0, Long.decode(mode), Long.decode(device)))
                .isEqualTo(expected);
    }
}
