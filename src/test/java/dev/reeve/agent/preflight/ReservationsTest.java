package dev.reeve.agent.preflight;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.Finding;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.settings.AgentSettings;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReservationsTest {
    private final Reservations reservations = new Reservations(
            List.of(), 1100L << 20, new AgentSettings.Memory(ByteSize.parse("100m"), ByteSize.parse("10m")));

    private List<Finding> port(String service, int replica, String port) {
        return reservations.request(
                new Reservation(new InstanceId("shop", service, replica), List.of(Port.parse(port)), 0, 0),
                1,
                "mem_limit");
    }

    private List<Finding> memory(String service, long megabytes) {
        return reservations.request(
                new Reservation(new InstanceId("shop", service, 1), List.of(), megabytes << 20, 0), 1, "mem_limit");
    }

    @ParameterizedTest
    @CsvSource({
        "80,80,true",
        "80,81,false",
        "53/udp,53/tcp,false",
        "53/udp,53/udp,true",
        "70-80,80-90,true",
        "8080:80,80,false",
        "127.0.0.1:80:80,80,true",
        "127.0.0.1:80:80,127.0.0.2:80:80,false",
        "0.0.0.0:80:80,127.0.0.1:80:80,true",
        "0.0.0.0:80:80,[::1]:80:80,false",
        "[::1]:80:80,[0:0::1]:80:80,true"
    })
    void portsClashByProtocolNumberAndAddress(String held, String asked, boolean clashes) {
        assertThat(port("first", 1, held)).isEmpty();

        assertThat(port("second", 1, asked))
                .hasSize(clashes ? 1 : 0)
                .allMatch(finding -> finding.message().contains("reserved by shop/first"));
    }

    @Test
    void replicasShareAPortUntilTheLastHasLetGo() {
        assertThat(port("web", 1, "80")).isEmpty();
        assertThat(port("web", 2, "80")).isEmpty();

        reservations.release(new InstanceId("shop", "web", 1));
        assertThat(port("other", 1, "80")).hasSize(1);
        reservations.release(new InstanceId("shop", "web", 2));

        assertThat(port("other", 1, "80")).isEmpty();
    }

    @Test
    void limitsWithTheirOverheadMustFitInWhatTheReserveLeaves() {
        assertThat(memory("db", 590)).isEmpty();
        assertThat(memory("cache", 190)).isEmpty();

        assertThat(memory("web", 191))
                .singleElement()
                .isEqualTo(new Finding(
                        "web",
                        Finding.Check.CAPACITY,
                        Finding.Severity.ERROR_THAT_MAY_PASS,
                        "its mem_limit of 191m does not fit: 200M of the 1000M that can be allocated is left; "
                                + "lower it to 190m, or stop shop/db (600M), or lower memory.reserve in agent.yaml"));
        assertThat(memory("web", 190)).isEmpty();
        assertThat(memory("db", 590))
                .as("an instance's own earlier claim does not count")
                .isEmpty();
        assertThat(memory("huge", 991)).map(Finding::weight).containsExactly(Finding.Severity.ERROR);
    }

    @Test
    void aMicrovmsOverheadIsCounted() {
        Reservations small =
                new Reservations(List.of(), 600L << 20, new AgentSettings.Memory(new ByteSize(0), new ByteSize(0)));

        assertThat(small.request(
                        new Reservation(new InstanceId("shop", "vm", 1), List.of(), 512L << 20, 96L << 20),
                        1,
                        "mem_limit"))
                .singleElement()
                .extracting(Finding::message)
                .asString()
                .contains("with 96m for its VMM", "lower it to 504m");
    }
}
