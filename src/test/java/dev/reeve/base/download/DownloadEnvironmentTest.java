package dev.reeve.base.download;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.value.ProxySettings;
import dev.reeve.base.value.ProxyUrl;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DownloadEnvironmentTest {
    private static DownloadEnvironment of(Map<String, String> variables) {
        return new DownloadEnvironment(ProxySettings.NONE, List.of(variables));
    }

    private static String proxy(DownloadEnvironment environment, String url) throws IOException {
        return environment.proxyFor(URI.create(url)).map(ProxyUrl::toString).orElse("direct");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            *                       | https://a.test          | true
            a.test                  | https://A.Test          | true
            x, A.TEST               | https://b.a.test        | true
            a.test                  | https://ba.test         | false
            .a.test                 | https://a.test          | false
            *.a.test                | https://b.a.test        | true
            a.test:443              | https://a.test          | true
            a.test:443              | https://a.test:5000     | false
            10.0.0.0/8              | https://10.200.0.1:5000 | true
            10.0.0.0/9              | https://10.200.0.1      | false
            10.0.0.0/8              | https://a.test          | false
            0.1                     | https://10.0.0.1        | false
            10.0.0.1:80             | http://10.0.0.1         | true
            fd00::/8                | https://[fd12::1]       | true
            ::/0                    | https://10.0.0.1        | false
            fd00:0::1               | https://[fd00::1]:5000  | true
            [fd00::1]:5000          | https://[fd00::1]:5001  | false
            [fd00::1]:5000          | https://[fd00::1]:5000  | true
            10.0.0.0/99,:443,/,[,.  | https://10.0.0.1        | false
            other                   | https://127.0.0.9       | true
            other                   | https://[::1]           | true
            other                   | https://localhost:5000  | true
            my_store                | https://my_store:9000   | true
            """)
    void noProxyFollowsGosRules(String list, String url, boolean direct) throws IOException {
        assertThat(proxy(of(Map.of("https_proxy", "p:1", "http_proxy", "p:1", "no_proxy", list)), url))
                .isEqualTo(direct ? "direct" : "http://p:1");
    }

    @Test
    void settingsComeBeforeTheCallerAndTheCallerBeforeTheAgent() throws IOException {
        Map<String, String> agent = Map.of("HTTP_PROXY", "agent:1", "HTTPS_PROXY", "agent:2", "NO_PROXY", "a");
        Map<String, String> caller = Map.of("HTTPS_PROXY", "upper", "https_proxy", "lower", "no_proxy", "b");
        DownloadEnvironment both = of(agent).forCaller(caller);
        DownloadEnvironment set = new DownloadEnvironment(
                new ProxySettings(ProxyUrl.parse("3128"), List.of("c")), List.of(caller, agent));

        assertThat(proxy(both, "https://x")).isEqualTo("http://upper:80");
        assertThat(proxy(both, "http://x")).isEqualTo("http://agent:1");
        assertThat(proxy(of(Map.of("HTTP_PROXY", "p")), "https://x")).isEqualTo("direct");
        assertThat(proxy(set, "https://x")).isEqualTo("http://127.0.0.1:3128");
        assertThat(set.proxyVariables())
                .containsEntry("no_proxy", "c,b,a")
                .containsEntry("HTTPS_PROXY", "http://127.0.0.1:3128");
    }

    @Test
    void aPasswordIsDecodedAndNeverShown() throws IOException {
        DownloadEnvironment good = of(Map.of("HTTPS_PROXY", "socks5://a%40b:p@ss+%3A%@[fd00::1]/"));
        ProxyUrl proxy = good.proxyFor(URI.create("https://x")).orElseThrow();

        assertThat(proxy).isEqualTo(new ProxyUrl("socks5", "fd00::1", 1080, "a@b", "p@ss+:%"));
        assertThat(ProxyUrl.parse(proxy.reveal())).isEqualTo(proxy);
        assertThat(good.redact(proxy + " " + proxy.reveal()))
                .isEqualTo("socks5://[fd00::1]:1080 socks5://a%40b:***@[fd00::1]:1080");
        for (String bad : List.of("http://ada:hunter2@", "ftp://ada:hunter2@p", "ada:hunter2@p:99999", "ada:hunter2")) {
            assertThatThrownBy(() -> proxy(of(Map.of("https_proxy", bad)), "https://x"))
                    .hasMessageContaining("HTTPS_PROXY")
                    .hasMessageNotContaining("hunter2");
        }
    }

    @Test
    void anErrorInTheSettingsHidesTheProxysPassword() {
        for (String line : List.of("{proxy: 'ftp://ada:hunter2@p'}", "{proxy: ada:hunter2@p:1, mistake: 1}")) {
            FakeHost host = FakeHost.withManifest("install: " + line);
            assertThatThrownBy(() -> AgentSettings.read(Path.of("/shop/reeve.yaml"), host))
                    .hasMessageContaining("ada:*******@p");
        }
    }

    @Test
    void certificatePathsAreRelativeToTheCallersDirectory() {
        DownloadEnvironment environment = of(Map.of("SSL_CERT_DIR", "/a::b", "SSL_CERT_FILE", "ca.pem", "PWD", "/c"));
        assertThat(environment.certificateDirectories()).containsExactly(Path.of("/a"), Path.of("/c/b"));
        assertThat(environment.certificateFiles()).containsExactly(Path.of("/c/ca.pem"));
    }
}
