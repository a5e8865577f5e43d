package dev.reeve.base.linux;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Locale;

/** Linux error numbers, and readable descriptions of I/O failures. */
public final class Errno {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int ESRCH = 3;
    public static final int E2BIG = 7;
    public static final int ENOEXEC = 8;
    public static final int EACCES = 13;
    public static final int ENOTDIR = 20;
    public static final int EINVAL = 22;
    public static final int EROFS = 30;
    public static final int ERANGE = 34;
    public static final int ENOSYS = 38;
    public static final int ENOTSUP = 95;
    public static final int ECANCELED = 125;

    private Errno() {}

    public static String describe(int errno) {
        return Libc.readString(Libc.callUnchecked("strerror", errno)).toLowerCase(Locale.ROOT);
    }

    /** Returns the cause of a failure without the file name. Java's message is often only the path. */
    public static String reason(IOException failure) {
        String reason = switch (failure) {
            case NoSuchFileException _ -> "no such file or directory";
            case AccessDeniedException _ -> "permission denied";
            case FileAlreadyExistsException _ -> "a file with that name already exists";
            case NotDirectoryException _ -> "not a directory";
            case DirectoryNotEmptyException _ -> "the directory is not empty";
            case FileSystemException other -> other.getReason();
            default -> failure.getMessage();
        };
        return reason == null || reason.isEmpty()
                ? failure.getClass().getSimpleName()
                : reason.substring(0, 1).toLowerCase(Locale.ROOT) + reason.substring(1);
    }

    /** Returns the cause of a failure, preceded by the file name if it is known. */
    public static String explain(IOException failure) {
        return failure instanceof FileSystemException about && about.getFile() != null
                ? about.getFile() + ": " + reason(failure)
                : reason(failure);
    }
}
