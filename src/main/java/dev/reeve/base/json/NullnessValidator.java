package dev.reeve.base.json;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Holds a value that was sent or stored to what its types say: only what is marked so may be null. */
public final class NullnessValidator {
    private record Part(Method accessor, boolean mayBeNull) {
        @Nullable
        Object of(Record record) {
            try {
                return accessor.invoke(record);
            } catch (ReflectiveOperationException impossible) {
                throw new LinkageError(impossible.getMessage(), impossible);
            }
        }
    }

    private static final ClassValue<List<Part>> PARTS = new ClassValue<>() {
        @Override
        protected List<Part> computeValue(Class<?> type) {
            return Arrays.stream(type.getRecordComponents())
                    .filter(component -> !component.getType().isPrimitive())
                    .map(component -> {
                        component.getAccessor().setAccessible(true);
                        return new Part(
                                component.getAccessor(),
                                component.getAnnotatedType().isAnnotationPresent(Nullable.class));
                    })
                    .toList();
        }
    };

    private NullnessValidator() {}

    public static void check(@Nullable Object value) throws IOException {
        switch (value) {
            case null -> throw new IOException("a message lacks a value");
            case Record record -> checkParts(record);
            case Collection<?> items -> checkAll(items);
            case Object[] items -> checkAll(Arrays.asList(items));
            case Map<?, ?> map -> checkAll(map.values());
            default -> {}
        }
    }

    private static void checkAll(Collection<?> items) throws IOException {
        for (Object item : items) {
            check(item);
        }
    }

    private static void checkParts(Record record) throws IOException {
        for (Part part : PARTS.get(record.getClass())) {
            Object value = part.of(record);
            if (value != null || !part.mayBeNull()) {
                check(value);
            }
        }
    }

    /** Looks no deeper than the record itself. */
    static boolean hasOwnParts(Record record) {
        return PARTS.get(record.getClass()).stream().allMatch(part -> part.mayBeNull() || part.of(record) != null);
    }
}
