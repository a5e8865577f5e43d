package dev.reeve.base.error;

/** Why this machine cannot do something, and the remedy, or "" if unknown. Neither ends with a full stop. */
public record Objection(String cause, String remedy) {
    public Objection withCause(String newCause) {
        return new Objection(newCause, remedy);
    }

    @Override
    public String toString() {
        return remedy.isEmpty() ? cause : cause + "; " + remedy;
    }
}
