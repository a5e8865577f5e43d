package dev.reeve.base.json;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Checks that a received or stored value has nulls only in components that are marked {@code @Nullable}. */
public final class NullnessValidator {
    private record Component(Method accessor, boolean mayBeNull) {
        Component(RecordComponent declared) {
            this(declared.getAccessor(), declared.getAnnotatedType().isAnnotationPresent(Nullable.class));
            accessor.setAccessible(true);
        }

        @Nullable
        Object of(Record record) {
            try {
                return accessor.invoke(record);
            } catch (ReflectiveOperationException impossible) {
                throw new LinkageError(impossible.getMessage(), impossible);
            }
        }
    }

    private static final ClassValue<List<Component>> COMPONENTS = new ClassValue<>() {
        @Override
        protected List<Component> computeValue(Class<?> type) {
            return Arrays.stream(type.getRecordComponents())
                    .filter(component -> !component.getType().isPrimitive())
                    .map(Component::new)
                    .toList();
        }
    };

    private NullnessValidator() {}

    public static void check(@Nullable Object value) throws IOException {
        switch (value) {
            case null -> throw new IOException("a required value is missing from a message");
            case Record record -> checkComponents(record);
            case Collection<?> items -> {
                for (Object item : items) {
                    check(item);
                }
            }
            case Object[] items -> check(Arrays.asList(items));
            case Map<?, ?> map -> check(map.values());
            default -> {}
        }
    }

    private static void checkComponents(Record record) throws IOException {
        for (Component part : COMPONENTS.get(record.getClass())) {
            Object value = part.of(record);
            if (value != null || !part.mayBeNull()) {
                check(value);
            }
        }
    }

    /** Checks only the record's direct components. */
    static boolean hasRequiredComponents(Record record) {
        return COMPONENTS.get(record.getClass()).stream().allMatch(part -> part.mayBeNull() || part.of(record) != null);
    }
}
