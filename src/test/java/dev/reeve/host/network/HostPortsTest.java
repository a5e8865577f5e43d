package dev.reeve.host.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.reeve.base.value.Port;
import java.util.List;
import org.junit.jupiter.api.Test;

class HostPortsTest {
    private final LayoutFixture fixture = new LayoutFixture();

    private List<String> hostPorts(String instance) {
        return fixture.member(instance).forwards().stream()
                .map(forward -> forward.published().toString())
                .toList();
    }

    @Test
    void aChosenPortAvoidsTheHostsListenersAndOtherForwards() throws Exception {
        fixture.listening.add(Port.parse("49153:49153"));

        fixture.reserve("services: {web: {image: box, scale: 2, ports: ['80', '81']}}");

        assertThat(hostPorts("web.1")).containsExactly("49154", "49155");
        assertThat(hostPorts("web.2")).containsExactly("49156", "49157");
    }

    @Test
    void aChosenPortIsKeptUntilSomethingElseTakesIt() throws Exception {
        fixture.listening.add(Port.parse("49153:49153"));
        fixture.reserve("services: {web: {image: box, ports: ['80']}}");
        fixture.listening.clear();

        fixture.start("web.1");
        assertThat(hostPorts("web.1")).containsExactly("49154");

        fixture.stop("web.1");
        fixture.listening.add(Port.parse("49154:49154"));
        fixture.start("web.1");
        assertThat(hostPorts("web.1")).containsExactly("49153");
    }

    @Test
    void tcpAndUdpDoNotCompeteForAPort() throws Exception {
        fixture.reserve("services: {web: {image: box, ports: ['53/tcp', '53/udp']}}");

        assertThat(hostPorts("web.1")).containsExactly("49153", "49153");
    }

    @Test
    void replicasShareADeclaredPort() throws Exception {
        fixture.reserve("services: {web: {image: box, scale: 2, ports: ['8080:80']}}");

        assertThat(hostPorts("web.2")).isEqualTo(hostPorts("web.1")).containsExactly("8080");
    }

    @Test
    void aDeclaredRangeCanRunOut() {
        fixture.listening.add(Port.parse("8000:8000"));

        assertThatIOException()
                .isThrownBy(() -> fixture.reserve("services: {web: {image: box, scale: 2, ports: ['8000-8001:80']}}"))
                .withMessage("no host port is free in 8000-8001");
    }
}
