package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An entry of {@code network_allow}. Null means all of the host's addresses, or every port and protocol. */
public record AllowedDestination(@Nullable Subnet addresses, Port.@Nullable Range ports, Port.Protocol protocol) {
    private static final String HOST = "host";
    private static final Subnet LOOPBACK = Subnet.parse("127.0.0.0/8");
    private static final Pattern SYNTAX =
            Pattern.compile("(host|[\\d.]{7,15}(?:/\\d{1,2})?)(?::([\\d-]{1,11})(?:/(\\w{1,9}))?)?");

    /** Reads {@code host} or {@code ADDRESS[/BITS]}, and then {@code [:PORTS[/PROTOCOL]]}. */
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static AllowedDestination parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        if (!parts.matches()) {
            throw new InvalidValueException(Values.quote(text)
                    + " is not a destination. Write 'host' or an IPv4 address or subnet, like host:5432, host:514/udp"
                    + " or 169.254.10.0/24:80.");
        }
        Subnet addresses = parts.group(1).equals(HOST) ? null : Subnet.parse(parts.group(1));
        if (addresses != null && addresses.bits() >= LOOPBACK.bits() && addresses.overlaps(LOOPBACK)) {
            throw new InvalidValueException("In a microVM, " + parts.group(1)
                    + " is the guest itself. To reach a process on the host's loopback address, declare its ports in"
                    + " this project.");
        }
        return new AllowedDestination(
                addresses,
                parts.group(2) == null ? null : Port.Range.parse(parts.group(2)),
                parts.group(3) == null ? Port.Protocol.TCP : Values.keyword(parts.group(3), Port.Protocol.class));
    }

    @JsonValue
    @Override
    public String toString() {
        return Objects.toString(addresses, HOST) + (ports == null ? "" : ":" + ports + "/" + Values.name(protocol));
    }
}
