package dev.reeve.e2e;

import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs as root, with cgroups and sanitizers, and again as a plain user, with neither. */
@ParameterizedClass
@EnumSource(Who.class)
abstract class AsBothUsers extends EndToEnd {
    @Parameter
    Who who;

    @Override
    protected Who who() {
        return who;
    }
}
