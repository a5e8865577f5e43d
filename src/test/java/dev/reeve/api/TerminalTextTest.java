package dev.reeve.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TerminalTextTest {
    @Test
    void everyKindOfControlSequenceIsRemoved() {
        for (String command : List.of(
                "\033[2J",
                "\033[?1049h",
                "\033[6n",
                "\033[>4;2m",
                "\033[8m",
                "\033[1;8m",
                "\033[5m",
                "\033[11m",
                "\033[38;8m",
                "\033[38;5;1;8m",
                "\033[4:3;8m",
                "\033[8:0m",
                "\033]0;title\007",
                "\033]52;c;aGk=\033\\",
                "\033P$q\"p\033\\",
                "\033_Gf=24\033\\",
                "\033c",
                "\033(0",
                "\033#8",
                "\u009b2J",
                "\u009d0;title\u009c",
                "\u0090q\u009c",
                "\u0085",
                "\b",
                "\007",
                "\016",
                "\000",
                "\013",
                "\177")) {
            assertThat(TerminalText.coloured("a" + command + "b"))
                    .as(Json.write(command))
                    .isEqualTo("ab");
        }
    }

    @Test
    void coloursStayAndEndWithTheText() {
        for (String colour : List.of("31", "1;32", "01;34", "38;5;8", "48;2;8;5;11", "38:2::1:2:3", "97;100", "4:3")) {
            String text = "\033[" + colour + "mé\t語";
            assertThat(TerminalText.coloured(text)).isEqualTo(text + "\033[0m");
            assertThat(TerminalText.coloured(text + "\033[m.")).isEqualTo(text + "\033[m.");
            assertThat(TerminalText.line(text + "\nnext")).isEqualTo("é\t語 next");
        }
    }

    @Test
    void noTextIsHidden() {
        assertThat(TerminalText.coloured("\rERROR\rfine\r\nnext\r")).isEqualTo("ERROR fine\nnext");
        assertThat(TerminalText.coloured("a\033]never ends\nb")).isEqualTo("anever ends\nb");
    }

    @Test
    void anUnfinishedSequenceIsFound() {
        for (String start : List.of("\033", "\033[", "\033[3", "\033]0;ti", "\033]0;title\033", "\033(", "\u009b1")) {
            assertThat(TerminalText.incompleteSequenceStart("\033[1mab" + start))
                    .isEqualTo(6);
        }
        assertThat(TerminalText.incompleteSequenceStart("\033]0;a\007b\033[1m")).isEqualTo(11);
    }

    @Test
    void jsonKeepsItsValue() {
        String value = "\\\u009b2J\033\177";
        String json = TerminalText.json(Json.write(value));

        assertThat(json).doesNotContainPattern("\\p{Cc}");
        assertThat(Json.read(json, String.class)).isEqualTo(value);
    }

    @Test
    void theRemainingTextNeverFormsAControlSequence() {
        String alphabet = "\033\033\033[[]P\\;12m8J\007\b\r\n\u009b\u009c\u009d (";
        Random random = new Random(1);
        for (int round = 0; round < 20_000; round++) {
            StringBuilder text = new StringBuilder();
            random.ints(16, 0, alphabet.length()).forEach(index -> text.append(alphabet.charAt(index)));

            assertThat(TerminalText.coloured(text.toString()).replaceAll("\\e\\[[0-9;]*m|\\n", ""))
                    .as(Json.write(text.toString()))
                    .doesNotContainPattern("\\p{Cc}");
        }
    }
}
