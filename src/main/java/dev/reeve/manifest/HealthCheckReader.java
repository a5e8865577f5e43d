package dev.reeve.manifest;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.Probe;
import dev.reeve.manifest.text.YamlNode;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/** Reads a service's {@code healthcheck}. */
final class HealthCheckReader {
    static final List<String> PROBE_KEYS = List.of("test", "tcp", "http", "socks5", "adguard");

    private static final int MAX_RETRIES = 10_000;

    private final YamlFields check;
    private final DeclaredKeys declaration;
    private final ManifestSources sources;
    private final Optional<String> bindIp;

    HealthCheckReader(YamlFields check, DeclaredKeys declaration, ManifestSources sources, Optional<String> bindIp) {
        this.bindIp = bindIp;
        this.check = check;
        this.declaration = declaration;
        this.sources = sources;
    }

    /** Empty when there is none, or it is turned off. */
    Optional<HealthCheck> read(boolean isContainer) {
        boolean disabled = check.get("disable", Values::bool).orElse(false);
        Duration interval = note("interval", Durations::parsePositive).orElse(HealthCheck.DEFAULT_INTERVAL);
        int retries =
                note("retries", text -> Values.integer(text, 1, MAX_RETRIES)).orElse(HealthCheck.DEFAULT_RETRIES);
        Duration timeout = note("timeout", Durations::parsePositive).orElse(HealthCheck.DEFAULT_TIMEOUT);
        Duration startPeriod = note("start_period", Durations::parse).orElse(Duration.ZERO);
        Optional<Duration> startInterval = note("start_interval", Durations::parsePositive);
        boolean restart = note("restart", Values::bool).orElse(true);
        Optional<Probe> probe = probe();
        List<YamlField> probes =
                PROBE_KEYS.stream().flatMap(key -> check.field(key).stream()).toList();
        probes.stream()
                .skip(1)
                .forEach(extra -> extra.error(
                        "A health check has one probe, and " + probes.getFirst().path() + " is another."));
        boolean onlyTiming = probes.isEmpty() && !check.entries().isEmpty();
        if (check.rejectUnknown() && onlyTiming && !disabled && !isContainer) {
            check.error("There is no probe. Give one of: " + String.join(", ", PROBE_KEYS) + ".");
        }
        if (disabled || (isContainer && probe.isEmpty() && !probes.isEmpty())) {
            declaration.put("healthcheck.disable", true);
            return Optional.empty();
        }
        return probe.or(() -> Optional.of(HealthCheck.OF_IMAGE.probe()).filter(_ -> isContainer && onlyTiming))
                .map(found -> HealthCheck.of(
                        found, interval, timeout, retries, startPeriod, startInterval.orElse(null), restart));
    }

    private Optional<Probe> probe() {
        Optional<CommandLine> command =
                declaration.note("healthcheck.test", check.field("test").flatMap(HealthCheckReader::test));
        Optional<Endpoint> tcp =
                note("tcp", HealthCheckReader::endpointWithoutLogin).map(this::atOwnAddress);
        Optional<Endpoint> socks5 = note("socks5", Endpoint::parse).map(this::atOwnAddress);
        Optional<URI> http = note("http", this::url);
        Optional<URI> adguard = note("adguard", this::url);
        List<Probe.StatusRange> status = status();
        Probe.Trust trust = new Probe.Trust(
                note("ca_file", path -> sources.resolve(path).toString()).orElse(null),
                note("insecure", Values::bool).orElse(false));
        if (check.field("http").isEmpty()) {
            check.refuse("status", "Only an http probe has a status.");
        }
        if (check.field("http").isEmpty() && check.field("adguard").isEmpty()) {
            List.of("ca_file", "insecure").forEach(key -> check.refuse(key, "Only http and adguard probes use TLS."));
        }
        return command.<Probe>map(Probe.Run::new)
                .or(() -> tcp.map(Probe.Tcp::new))
                .or(() -> socks5.map(Probe.Socks5::new))
                .or(() -> http.map(url -> new Probe.Http(url, status, trust)))
                .or(() -> adguard.map(url -> new Probe.AdGuard(url, trust)));
    }

    private List<Probe.StatusRange> status() {
        Optional<List<Probe.StatusRange>> declared = check.field("status")
                .map(field -> field.oneOrMore().stream()
                        .flatMap(item -> item.as(Probe.StatusRange::parse).stream())
                        .toList())
                .filter(ranges -> !ranges.isEmpty());
        return declaration.note("healthcheck.status", declared).orElse(List.of(Probe.StatusRange.DEFAULT));
    }

    private <T> Optional<T> note(String key, Function<String, T> parser) {
        return declaration.note("healthcheck." + key, check.get(key, parser));
    }

    private static Optional<CommandLine> test(YamlField test) {
        if (!(test.node() instanceof YamlNode.Sequence)) {
            return test.as(ProcessReader::script);
        }
        List<YamlField> words = test.items();
        if (words.isEmpty()) {
            return ProcessReader.program(test, words);
        }
        List<YamlField> rest = words.subList(1, words.size());
        return switch (words.getFirst().as(HealthCheckReader::testKind).orElse("NONE")) {
            case "CMD" -> ProcessReader.program(test, rest);
            case "CMD-SHELL" ->
                test.attempt(() -> ProcessReader.script(
                        rest.stream().flatMap(word -> word.text().stream()).collect(joining(" "))));
            default -> Optional.empty();
        };
    }

    private static String testKind(String text) {
        List<String> kinds = List.of("CMD", "CMD-SHELL", "NONE");
        String kind = text.strip().toUpperCase(Locale.ROOT);
        if (!kinds.contains(kind)) {
            throw new InvalidValueException(
                    "The list must begin with CMD, CMD-SHELL or NONE." + Spelling.hint(kind, kinds));
        }
        return kind;
    }

    private Endpoint atOwnAddress(Endpoint endpoint) {
        return endpoint.host() == null
                ? new Endpoint(bindIp.orElse(null), endpoint.port(), endpoint.login())
                : endpoint;
    }

    private static Endpoint endpointWithoutLogin(String text) {
        Endpoint endpoint = Endpoint.parse(text);
        if (endpoint.login() != null) {
            throw new InvalidValueException("A tcp probe takes no user or password.");
        }
        return endpoint;
    }

    /** A URL, or a port of this machine. */
    private URI url(String text) {
        if (text.strip().matches("\\d+")) {
            return URI.create(
                    "http://" + new Endpoint(bindIp.orElse("127.0.0.1"), Port.number(text), null).address() + "/");
        }
        try {
            String[] parts = text.strip().split("://", 2);
            if (parts.length == 2 && Values.fold(parts[0]).matches("https?")) {
                URI url = new URI(Values.fold(parts[0]) + "://" + parts[1]);
                if (url.getHost() != null && url.getPort() <= 65_535) {
                    return url;
                }
            }
        } catch (URISyntaxException malformed) {
            throw new InvalidValueException("This is not a URL: " + Values.fold(malformed.getReason()) + ".");
        }
        throw new InvalidValueException("This is neither a port nor a URL like http://127.0.0.1:8000/health.");
    }
}
