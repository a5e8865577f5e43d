package dev.reeve.e2e;

import java.util.List;
import org.junit.jupiter.params.provider.Arguments;

class MicrovmHandoverTest extends ReleaseHandoverTest {
    static List<Arguments> runtimes() {
        return List.of(Arguments.of("microvm", TestUser.ROOT));
    }
}
