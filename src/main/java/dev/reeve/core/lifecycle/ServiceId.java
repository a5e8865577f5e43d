package dev.reeve.core.lifecycle;

/** Identifies a service by its project and name. */
public record ServiceId(String project, String name) {
    public InstanceId replica(int number) {
        return new InstanceId(project, name, number);
    }

    /** Returns {@code PROJECT/SERVICE}. */
    public String qualifiedName() {
        return project + "/" + name;
    }
}
