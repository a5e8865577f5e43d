package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.spec.Platform;
import java.util.Arrays;
import java.util.Comparator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlatformTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            arm/v7     | arm/v5 arm/v6 arm arm/v8 arm64           | arm arm/v6 arm/v5
            arm/v6     | arm arm/v7 arm/5 armel                   | armel arm/5 arm
            arm        | arm/v8 arm/v6 armhf                      | armhf arm/v6 arm/v8
            arm64      | arm/v6 arm64/v9 arm/v7 arm64/v8 amd64    | arm64/v8 arm/v7 arm/v6 arm64/v9
            arm64/v8   | aarch64 arm64/v8.2                       | aarch64
            arm64/v9.1 | arm64 arm64/v8.7 arm64/v8.6 arm64/v9.0   | arm64/v9.0 arm64/v8.6 arm64
            amd64      | amd64/v3 386 amd64/v1 arm64              | amd64/v1 386 amd64/v3
            amd64/v3   | amd64 amd64/v4 amd64/v2                  | amd64/v2 amd64
            386        | amd64 i386                               | i386
            riscv64    | s390x riscv64                            | riscv64
            """)
    void offersAreRankedAsContainerdRanksThem(String asked, String offers, String best) {
        Platform wanted = of(asked);
        assertThat(Arrays.stream(offers.split(" ", -1))
                        .filter(offer -> wanted.accepts(of(offer)))
                        .sorted(Comparator.comparingInt(offer -> wanted.rank(of(offer)))))
                .containsExactly(best.split(" ", -1));
    }

    private static Platform of(String text) {
        return new Platform(text.replaceFirst("/.*", ""), text.replaceFirst("[^/]*/?", ""));
    }
}
