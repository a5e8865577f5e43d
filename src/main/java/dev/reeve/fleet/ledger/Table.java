package dev.reeve.fleet.ledger;

import dev.reeve.fleet.store.Entry;
import dev.reeve.json.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The records of one kind, in the order of their keys. */
public final class Table<T> {
    /** {@code value} is null for a deletion that is still in the log. */
    public record Row<T>(@Nullable T value, long seq) {}

    /** Hears of every change, also of one that is undone or that another server made. */
    interface Index<T> {
        void see(String key, @Nullable T before, @Nullable Row<T> now);
    }

    private final String kind;
    private final Class<T> type;
    private final Draft draft;
    private final Index<T> index;
    private final NavigableMap<String, Row<T>> rows = new TreeMap<>();

    Table(String kind, Class<T> type, Draft draft, Index<T> index) {
        this.kind = kind;
        this.type = type;
        this.draft = draft;
        this.index = index;
    }

    public Optional<T> find(String key) {
        Row<T> row = rows.get(key);
        return Optional.ofNullable(row == null ? null : row.value());
    }

    /** Of its last change; 0 if none is known. */
    public long seqOf(String key) {
        Row<T> row = rows.get(key);
        return row == null ? 0 : row.seq();
    }

    public List<T> all() {
        return under("");
    }

    /** Those whose keys begin so. */
    public List<T> under(String prefix) {
        List<T> values = new ArrayList<>();
        for (Row<T> row : range(prefix).values()) {
            if (row.value() != null) {
                values.add(row.value());
            }
        }
        return values;
    }

    public List<String> keys(String prefix) {
        return range(prefix).entrySet().stream()
                .filter(row -> row.getValue().value() != null)
                .map(Map.Entry::getKey)
                .toList();
    }

    private Map<String, Row<T>> range(String prefix) {
        return rows.subMap(prefix, prefix + Character.MAX_VALUE);
    }

    public void put(String key, T value) {
        change(key, value);
    }

    public void remove(String key) {
        change(key, null);
    }

    private void change(String key, @Nullable T value) {
        Row<T> before = rows.get(key);
        if (!Objects.equals(before == null ? null : before.value(), value)) {
            set(key, new Row<>(value, draft.seq()));
            draft.add(new Draft.Change(this, key, () -> set(key, before)));
        }
    }

    private void set(String key, @Nullable Row<T> row) {
        Row<T> before = row == null ? rows.remove(key) : rows.put(key, row);
        index.see(key, before == null ? null : before.value(), row);
    }

    void load(Entry entry) {
        set(entry.key(), new Row<>(entry.value() == null ? null : Json.read(entry.value(), type), entry.seq()));
    }

    Entry entry(String key) {
        return new Entry(kind, key, seqOf(key), find(key).map(Json::write).orElse(null));
    }

    void compact(long floor) {
        rows.entrySet().stream()
                .filter(row -> row.getValue().value() == null && row.getValue().seq() <= floor)
                .map(Map.Entry::getKey)
                .toList()
                .forEach(key -> set(key, null));
    }
}
