package dev.reeve.agent.health;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.RunEvent.Probed.Result;
import dev.reeve.driver.RunSockets;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExpectedPortsTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            # bound,             unix,  program,      exposed, own network, result
            0.0.0.0::5432,       true,  /bin/bash,    true,  true,  PASSED
            5433,                true,  /bin/bash,    true,  true,  PASSED
            5433,                false, postgres,     true,  false, PASSED_BEFORE_LISTENING
            ,                    true,  /bin/bash,    true,  true,  PASSED_DURING_SETUP
            ,                    true,  sh,           false, true,  PASSED_DURING_SETUP
            127.0.0.1::5432,     false, bash,         true,  true,  PASSED_DURING_SETUP
            127.0.0.11::53,      false, bash,         true,  true,  PASSED_BEFORE_LISTENING
            40000/udp,           false, bash,         true,  true,  PASSED_BEFORE_LISTENING
            ,                    true,  redis-server, true,  true,  PASSED_BEFORE_LISTENING
            ,                    true,  redis-server, false, true,  PASSED
            """)
    void aPassIsEarlyUntilTheServerListensBeyondLoopback(
            String bound, boolean unix, String program, boolean exposed, boolean ownNetwork, Result result) {
        RunSockets sockets =
                new RunSockets(Stream.ofNullable(bound).map(Port::parse).toList(), unix, List.of(program));

        assertThat(new ExpectedPorts(List.of(Port.parse("5432")), exposed, ownNetwork).passWith(sockets))
                .isEqualTo(result);
    }

    @Test
    void aGuestsMalformedReportIsAnError() {
        assertThatIOException().isThrownBy(() -> RunSockets.parse("#udp\nheading\n0: nonsense\n"));
    }
}
