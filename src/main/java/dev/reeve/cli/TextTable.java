package dev.reeve.cli;

import dev.reeve.api.TerminalText;
import dev.reeve.api.TextStyle;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Rows in aligned columns. */
final class TextTable {
    record Cell(String text, String colour) {
        Cell {
            text = TerminalText.line(text);
        }

        Cell(Enum<?> value, String colour) {
            this(Values.name(value), colour);
        }
    }

    private final List<List<Cell>> rows = new ArrayList<>();

    TextTable(List<String> headings) {
        rows.add(headings.stream()
                .map(heading -> new Cell(heading, TextStyle.BOLD))
                .toList());
    }

    /** Takes cells, or values to print plainly; null prints as a dash. */
    void add(List<? extends @Nullable Object> values) {
        rows.add(values.stream()
                .map(value ->
                        value instanceof Cell cell ? cell : new Cell(Objects.toString(value, "-"), TextStyle.PLAIN))
                .toList());
    }

    void print(Console console) {
        int[] widths = new int[rows.getFirst().size()];
        for (List<Cell> row : rows) {
            Arrays.setAll(
                    widths,
                    column -> Math.max(widths[column], row.get(column).text().length()));
        }
        for (List<Cell> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                Cell cell = row.get(column);
                line.append(console.outStyle().paint(cell.colour(), cell.text()))
                        .repeat(' ', widths[column] - cell.text().length() + 2);
            }
            console.result(line.toString().stripTrailing());
        }
    }
}
