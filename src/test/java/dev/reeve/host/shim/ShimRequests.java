package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;

/** Decodes shim requests for assertions. */
public final class ShimRequests {
    private ShimRequests() {}

    /** Returns the {@code key=value} fields in order. */
    public static List<String> fields(ShimRequest request) {
        ByteBuffer bytes = ByteBuffer.wrap(request.encode());
        assertThat(bytes.get()).isEqualTo((byte) ShimRequest.PROTOCOL_VERSION);
        assertThat(bytes.getInt()).isEqualTo(bytes.remaining());
        return List.of(UTF_8.decode(bytes).toString().split("\0", 0));
    }
}
