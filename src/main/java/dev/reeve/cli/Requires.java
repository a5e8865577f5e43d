package dev.reeve.cli;

import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Declares the {@link Requirement} of a command and its subclasses. */
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@interface Requires {
    Requirement value();
}
