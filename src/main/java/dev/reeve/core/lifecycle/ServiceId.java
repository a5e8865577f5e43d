package dev.reeve.core.lifecycle;

public record ServiceId(String project, String name) {
    public InstanceId replica(int number) {
        return new InstanceId(project, name, number);
    }
}
