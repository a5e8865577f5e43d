package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.CommandContext;
import dev.reeve.api.TerminalInput;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TextTableTest {
    @Test
    void columnsAreAlignedAndAMissingValueIsADash() {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        CommandContext.Terminal none = new CommandContext.Terminal(false, false, 0, 0);
        Console console = new Console(
                new CommandContext(List.of(), Path.of("/"), Map.of(), TerminalInput.NONE, out, out, none, _ -> {}));

        new TextTable<>(List.of("db", "frontend"))
                .column("NAME", name -> name)
                .columnIf(false, "NODE", _ -> "hidden")
                .column("LENGTH", name -> name.equals("db") ? null : name.length())
                .column("NOTE", _ -> "")
                .print(console);
        console.flush();

        assertThat(out.toString(UTF_8)).isEqualTo("""
                NAME      LENGTH  NOTE
                db        -
                frontend  8
                """);
    }
}
