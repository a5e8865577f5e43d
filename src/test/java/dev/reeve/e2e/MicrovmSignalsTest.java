package dev.reeve.e2e;

import java.util.List;
import org.junit.jupiter.api.Tag;

@Tag("lab")
class MicrovmSignalsTest extends SessionSignalsTest {
    static List<String> runtimes() {
        return List.of("microvm");
    }
}
