package dev.reeve.tools;

import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassFileVersion;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeTransform;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Adds stack maps to a jar's Java 5 classes, and marks them as Java 8. The start-up cache only accepts classes with stack
 * maps, and loading picocli without the cache would add 0.1 s to every start.
 */
public final class JarUpgrade {
    private JarUpgrade() {}

    /** Takes the jar to read, which must also be on the class path, and the jar to write. */
    public static void main(String[] arguments) throws IOException {
        Path copy = Files.copy(Path.of(arguments[0]), Path.of(arguments[1]));
        try (FileSystem jar = FileSystems.newFileSystem(copy);
                Stream<Path> entries = Files.walk(jar.getPath("/"))) {
            for (Path file :
                    entries.filter(entry -> entry.toString().endsWith(".class")).toList()) {
                Files.write(file, upgrade(Files.readAllBytes(file)));
            }
        }
    }

    private static byte[] upgrade(byte[] bytes) {
        ClassFile format = ClassFile.of(ClassFile.StackMapsOption.GENERATE_STACK_MAPS);
        if (format.parse(bytes).majorVersion() >= ClassFile.JAVA_7_VERSION) {
            return bytes;
        }
        ClassTransform newVersion = (builder, element) -> builder.with(
                element instanceof ClassFileVersion ? ClassFileVersion.of(ClassFile.JAVA_8_VERSION, 0) : element);
        return format.transformClass(
                format.parse(bytes),
                newVersion.andThen(ClassTransform.transformingMethodBodies(CodeTransform.ACCEPT_ALL)));
    }
}
