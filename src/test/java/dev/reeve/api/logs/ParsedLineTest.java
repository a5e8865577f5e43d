package dev.reeve.api.logs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ParsedLineTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            {"level":"warning","msg":"slow","ms":12}                                  | WARN    | slow
            {"time":"t","level":"fatal","message":"no"}                               | ERROR   | no
            {"level":30,"msg":"pino"}                                                 | INFO    | pino
            {"severity":"DEBUG","event":"e"}                                          | DEBUG   | e
            {"type":"error","payload":"p"}                                            | UNKNOWN | p
            {"level": oops                                                            | UNKNOWN | {"level": oops
            time=1 level=error msg="a \\"b\\"" n=                                     | ERROR   | a "b"
            Jan 02 03:04:05.000 [notice] Bootstrapped 100% (done): Done               | INFO    | Bootstrapped 100% (done): Done
            Jan 02 03:04:05.000 [err] Reading config failed                           | ERROR   | Reading config failed
            2030/01/02 03:04:05.123456 [Warning] core: Xray started                   | WARN    | core: Xray started
            +0000 2030-01-02 03:04:05 INFO inbound/mixed[in]: tcp server started      | INFO    | inbound/mixed[in]: tcp server started
            <esc>[31mFATAL<esc>[0m[0000] decode config                                  | ERROR   | decode config
            2030-01-02 03:04:05.678 UTC [12] LOG:  database system is ready           | INFO    | database system is ready
            2030-01-02 03:04:05,678 - app - ERROR - boom                              | ERROR   | boom
            WARNING:root:careful                                                      | WARN    | root:careful
            [main] DEBUG a.B - c                                                      | DEBUG   | a.B - c
            Error: cannot find module                                                 | ERROR   | cannot find module
            E0102 03:04:05.000006       1 main.go:7] klog                             | ERROR   | klog
            {"Level":"Error","Message":"m"}                                           | ERROR   | m
            {"log":{"level":"warn"},"message":"ecs"}                                  | WARN    | ecs
            found no ERROR lines                                                      | UNKNOWN | found no ERROR lines
            GET /a?level=error 200                                                    | UNKNOWN | GET /a?level=error 200
            """)
    void levelAndMessageAreFound(String line, LogLevel level, String message) {
        ParsedLine parsed = ParsedLine.of(line.replace("<esc>", "\033"));

        assertThat(parsed.level()).isEqualTo(level);
        assertThat(parsed.message()).isEqualTo(message);
    }

    @Test
    void fieldsKeepTheirJsonTypes() {
        assertThat(ParsedLine.of("{\"a\":1,\"b\":{\"c\":[true]},\"d\":null}").fields())
                .containsEntry("a", 1)
                .containsEntry("b", Map.of("c", List.of(true)))
                .containsEntry("d", null);
        assertThat(ParsedLine.of("a=1 b=\"c d\"").fields()).isEqualTo(Map.of("a", "1", "b", "c d"));
    }

    @Test
    void linesThatWouldOverflowAParserAreJustText() {
        assertThat(ParsedLine.of("{\"a\":".repeat(10_000)).fields()).isEmpty();
        assertThat(ParsedLine.of("a=\"" + "\\\"".repeat(30_000)).level()).isEqualTo(LogLevel.UNKNOWN);
    }
}
