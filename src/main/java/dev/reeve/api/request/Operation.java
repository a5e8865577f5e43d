package dev.reeve.api.request;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** The properties of a {@link Request} that do not depend on its arguments. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface Operation {
    /** The right that the caller needs. */
    Right right();

    /** The request's name in the fleet's protocol, which must never change. A request without one cannot be sent or received. */
    String tag() default "";

    /** The action in the audit log. Empty if the request is not audited. */
    String audit() default "";

    /** Whether a change is safe to send again when its response was lost. A request that only reads always is. */
    boolean repeatable() default false;
}
