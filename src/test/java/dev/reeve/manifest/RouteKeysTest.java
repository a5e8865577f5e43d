package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Probe;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RouteKeysTest {
    private static final String SERVICES = "services: {tor: {use: tor, gateway: {socks5: 9050}}, web: {command: a}}\n";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            devices: [1.2.3.4], via: toor                  | Did you mean 'tor'?
            devices: [1.2.3.4], via: web                   | web is not a gateway
            devices: [1.2.3.4]                             | 'via' is missing
            devices: [], via: tor                          | List its 'devices'
            devices: ['fd00::1'], via: tor                 | name its MAC address
            devices: ['01:00:5e:00:00:01'], via: tor       | a multicast MAC address
            devices: ['1.2.3.4 } flush ruleset'], via: tor | is not a MAC address
            devices: [0.0.0.0/0], via: tor                 | that no device has
            devices: [192.168.1.40/24], via: tor           | could mean one device or all of 192.168.1.0/24
            devices: [10.0.0.0/8, 10.1.0.0/16], via: tor   | overlaps 10.0.0.0/8 of the route tv
            devices: [vlan], via: tor                      | has no 'vlan'
            devices: [1.2.3.4], via: tor, when_off: open   | is not one of: block, direct
            devices: [1.2.3.4], via: tor, schedule: {from: '0 20 * * *'}                          | 'until' is missing
            devices: [1.2.3.4], via: tor, schedule: {from: '20:00', until: '0 7 * * *'}           | is not a cron expression
            devices: [1.2.3.4], via: tor, schedule: {from: '0 24 * * *', until: '0 7 * * *'}      | 24 not in range
            devices: [1.2.3.4], via: tor, schedule: {from: '0 0 30 2 *', until: '0 7 * * *'}      | never comes
            devices: [1.2.3.4], via: tor, schedule: {from: '0 7 * * *', until: '0  7 * * *'}      | would never be on
            devices: [1.2.3.4], via: tor, schedule: {from: '0 8 * * *', until: '0 7 * * *', timezone: Europe/Berln} | Did you mean 'Europe/Berlin'?
            """)
    void aMistakeInARouteIsNamed(String keys, String words) {
        assertThat(FakeHost.withManifest(SERVICES + "routes: {tv: {" + keys + "}}")
                        .errors())
                .singleElement()
                .asString()
                .contains(words);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            gateway: {dns: 1.2.3.4}                                | 'socks5' is missing
            gateway: {socks5: nowhere}                             | neither a port nor HOST:PORT
            gateway: {socks5: 1, helper: tun2socks}                | hev-socks5-tunnel, redsocks
            gateway: {socks5: 1, vlan: {parent: eth1, id: 4095}}   | from 1 to 4094
            gateway: {socks5: 1, vlan: {parent: a b}}              | cannot be the name of an interface
            gateway: {socks5: 1}, scale: 2                         | has one replica
            gateway: {socks5: 1}, sandbox: {private_network: true} | has no network
            """)
    void aMistakeInAGatewayIsNamed(String keys, String words) {
        assertThat(FakeHost.withKeys(keys).errors()).singleElement().asString().contains(words);
    }

    @Test
    void allRoutesAreReadWhateverIsSelectedAndRestartNothing() {
        Project project = FakeHost.withManifest(
                        SERVICES + "routes: {tv: {devices: [AA-BB-CC-DD-EE-FF, 10.0.0.0/8, 10.0.0.1], via: tor}}")
                .load("web");

        assertThat(project.routing().routes().getFirst().devices())
                .map(Object::toString)
                .containsExactly("aa:bb:cc:dd:ee:ff", "10.0.0.0/8", "10.0.0.1");
        assertThat(FakeHost.withManifest(SERVICES)
                        .service("tor")
                        .changesSince(FakeHost.withManifest("services: {tor: {use: tor}}")
                                .service("tor")))
                .isEmpty();
    }

    @Test
    void aFileThatIsIncludedTwiceAddsItsDevicesOnce() {
        Project project = FakeHost.withManifest(SERVICES + "include: [a.yaml, a.yaml, b.yaml]")
                .file("a.yaml", "routes: {tv: {devices: [10.0.0.1], via: tor}}")
                .file("b.yaml", "routes: {tv: {devices: [10.0.0.2]}}")
                .load();

        assertThat(project.routing().routes().getFirst().devices())
                .map(Object::toString)
                .containsExactly("10.0.0.1", "10.0.0.2");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "routes: !override {tv: {devices: [10.0.0.2], via: tor}}",
                "routes: {tv: !override {devices: [10.0.0.2], via: tor}}",
                "routes: {tv: {devices: !override [10.0.0.2]}}"
            })
    void anIncludedProjectCannotOverrideTheRoutesOfAnother(String second) {
        Project project = FakeHost.withManifest(SERVICES + "include: [a.yaml, b.yaml]")
                .file("a.yaml", "routes: {tv: {devices: [10.0.0.1], via: tor}}")
                .file("b.yaml", second)
                .load();

        assertThat(project.routing().routes().getFirst().devices())
                .map(Object::toString)
                .containsExactly("10.0.0.1", "10.0.0.2");
    }

    @Test
    void aGatewayWithNoHealthCheckIsProbedAtItsPort() {
        assertThat(FakeHost.withKeys("gateway: {socks5: 1080}")
                        .web()
                        .healthCheck()
                        .probe())
                .isEqualTo(new Probe.Socks5(new Endpoint(null, 1080, null)));
    }

    @Test
    void anIncludedGatewaysKeyIsBesideItsOwnFile() {
        Project project = FakeHost.withManifest("include: [vpn/compose.yaml]")
                .file("vpn/signer.pub", "a key")
                .file("vpn/compose.yaml", """
                        services:
                          vpn:
                            command: a
                            gateway: {socks5: 1, install: {url: 'https://h/a', sha256: %s, signature: s, key: signer.pub}}
                        """.formatted("a".repeat(64)))
                .load();

        assertThat(project.routing()
                        .gateways()
                        .getFirst()
                        .install()
                        .proof()
                        .key()
                        .path())
                .isEqualTo("/shop/vpn/signer.pub");
    }
}
