package dev.reeve.base.error;

/**
 * Why this machine cannot do something, and how to fix that. Both are clauses without a final full stop.
 *
 * @param remedy empty if none is known
 */
public record Objection(String cause, String remedy) {
    public Objection withCause(String newCause) {
        return new Objection(newCause, remedy);
    }

    @Override
    public String toString() {
        return remedy.isEmpty() ? cause : cause + "; " + remedy;
    }
}
