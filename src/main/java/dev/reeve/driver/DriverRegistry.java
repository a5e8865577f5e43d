package dev.reeve.driver;

import dev.reeve.manifest.spec.RuntimeSpec;
import java.util.List;

/** The available drivers. */
public interface DriverRegistry {
    RuntimeDriver driverFor(RuntimeSpec runtime);

    List<RuntimeDriver> all();
}
