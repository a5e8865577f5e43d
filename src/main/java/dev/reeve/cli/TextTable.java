package dev.reeve.cli;

import dev.reeve.api.TerminalText;
import dev.reeve.api.TextStyle;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Items in aligned columns, one row each. */
final class TextTable<T> {
    record Cell(String text, String colour) {
        Cell {
            text = TerminalText.line(text);
        }

        Cell(Enum<?> value, String colour) {
            this(Values.name(value), colour);
        }

        int width() {
            return text.length();
        }
    }

    private record Column<T>(String heading, Function<T, @Nullable Object> value) {}

    private final List<T> items;
    private final List<Column<T>> columns = new ArrayList<>();

    TextTable(List<T> items) {
        this.items = items;
    }

    List<T> items() {
        return items;
    }

    /** {@code value} returns a cell, or an object to print plainly. Null prints as a dash. */
    TextTable<T> column(String heading, Function<T, @Nullable Object> value) {
        return columnIf(true, heading, value);
    }

    TextTable<T> columnIf(boolean shown, String heading, Function<T, @Nullable Object> value) {
        if (shown) {
            columns.add(new Column<>(heading, value));
        }
        return this;
    }

    void print(Console console) {
        String[] lines = new String[items.size() + 1];
        Arrays.fill(lines, "");
        for (Column<T> column : columns) {
            List<Cell> cells = new ArrayList<>(List.of(new Cell(column.heading(), TextStyle.BOLD)));
            items.forEach(item -> cells.add(cellOf(column.value().apply(item))));
            int width = cells.stream().mapToInt(Cell::width).max().orElse(0);
            for (int row = 0; row < lines.length; row++) {
                Cell cell = cells.get(row);
                lines[row] +=
                        console.outStyle().paint(cell.colour(), cell.text()) + " ".repeat(width - cell.width() + 2);
            }
        }
        Arrays.stream(lines).map(String::stripTrailing).forEach(console::result);
    }

    private static Cell cellOf(@Nullable Object value) {
        return value instanceof Cell cell ? cell : new Cell(Objects.toString(value, "-"), TextStyle.PLAIN);
    }
}
