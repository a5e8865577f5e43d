package dev.reeve.api.web;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.core.exc.InputCoercionException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.exc.UnrecognizedPropertyException;

/** Explains why a request's JSON was refused. Jackson's own messages name Java classes, and often not the field. */
final class JsonBodyErrors {
    static final String NOT_AN_OBJECT = "The body must be one JSON object.";

    private JsonBodyErrors() {}

    static String explain(JacksonException failure) {
        String field = Values.quote(failure.getPath().stream()
                .map(step ->
                        step.getPropertyName() == null ? "[" + step.getIndex() + "]" : "." + step.getPropertyName())
                .collect(Collectors.joining())
                .replaceFirst("^\\.", ""));
        return switch (failure) {
            case UnrecognizedPropertyException unknown -> {
                List<String> known = unknown.getKnownPropertyIds().stream()
                        .map(String::valueOf)
                        .sorted()
                        .toList();
                String hint = Spelling.hint(unknown.getPropertyName(), known);
                yield "Unknown field " + field + "."
                        + (hint.isEmpty() ? " The fields are " + String.join(", ", known) + "." : hint);
            }
            case MismatchedInputException _ when failure.getPath().isEmpty() -> NOT_AN_OBJECT;
            case MismatchedInputException wrong
            when wrong.getTargetType() != null ->
                "The field " + field + " must be " + kind(wrong.getTargetType()) + ".";
            case InputCoercionException _ -> "The field " + field + " is out of range.";
            case StreamConstraintsException _ ->
                "The body is nested too deeply, or has a name or number that is too long.";
            default ->
                "The body is not valid JSON"
                        + (failure.getLocation() == null
                                ? ""
                                : " at line " + failure.getLocation().getLineNr() + ", column "
                                        + failure.getLocation().getColumnNr())
                        + ".";
        };
    }

    private static String kind(Class<?> type) {
        if (type == int.class || type == Integer.class) {
            return "an integer";
        }
        if (Collection.class.isAssignableFrom(type)) {
            return "an array";
        }
        return type == String.class ? "a string" : "an object";
    }
}
