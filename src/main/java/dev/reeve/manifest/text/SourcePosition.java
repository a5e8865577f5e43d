package dev.reeve.manifest.text;

/** A place in a file. Lines and columns count from 1. */
public record SourcePosition(SourceFile file, int line, int column) {
    @Override
    public String toString() {
        return file.name() + ":" + line + ":" + column;
    }
}
