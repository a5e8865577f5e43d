package dev.reeve.base.download;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AuthChallengeTest {
    private static String parse(String... headers) {
        return AuthChallenge.parse(List.of(headers)).stream()
                .map(challenge -> challenge.scheme() + new TreeMap<>(challenge.parameters()))
                .collect(joining(" "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '\'', textBlock = """
            Bearer realm="https://a/t",service="r",scope="*", Basic realm="P" | bearer{realm=https://a/t, scope=*, service=r} basic{realm=P}
            Basic realm="P",BEARER Realm = "x" , SERVICE=r                    | basic{realm=P} bearer{realm=x, service=r}
            Bearer scope="a:pull,push",realm="x"                              | bearer{realm=x, scope=a:pull,push}
            Basic realm="a, Bearer realm=\\"evil\\"", Bearer realm="x"        | basic{realm=a, Bearer realm="evil"} bearer{realm=x}
            Negotiate, NTLM abc+/==, Other abc=, Bearer realm=x               | negotiate{} ntlm{} other{} bearer{realm=x}
            , ,Bearer realm="x",, service="",                                 | bearer{realm=x, service=}
            Bearer realm=https://a/t?b=c,service=r                            | bearer{realm=https://a/t?b=c, service=r}
            Bearer realm="x" service="r"                                      | bearer{realm=x, service=r}
            realm="x", Bearer realm="open                                     | bearer{}
            """)
    void aHeaderIsSplitIntoItsChallenges(String header, String expected) {
        assertThat(parse(header)).isEqualTo(expected);
    }

    @Test
    void severalHeadersAreOneListAndALongOneIsNoTrouble() {
        assertThat(parse("Basic realm=\"" + "\\a".repeat(30_000) + "\"", "", "Bearer realm=\"x\""))
                .endsWith("aaa} bearer{realm=x}");
    }
}
