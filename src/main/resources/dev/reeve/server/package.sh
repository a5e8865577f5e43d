# Packs the build in the folder $1 as ./reeve.tar.gz, with ./launcher, a trimmed Java runtime and a start-up cache.
set -eu
umask 022
build=$1
id=${build##*/}

jvm() {
  "$own/java" "@$own/java.options" "-Dreeve.build=$own" "$@"
}

# A build that came from a tarball has all of that, and no tool to make it.
own=$build
if [ ! -d "$build/runtime" ]; then
  own=$PWD/$id
  jdk=$(readlink -f "$build/java")
  mkdir "$own" training
  cp -pR "$build/lib" "$build"/reeve-* "$build/reeve.jar" "$build/server.options" "$own/"
  install -m 755 launcher "$own/reeve"
  "${jdk%/*}/jlink" --output "$own/runtime" --no-header-files --no-man-pages \
    --add-modules java.base,java.management,java.naming,java.sql,jdk.net,jdk.unsupported
  ln -s runtime/bin/java "$own/java"
  grep -v -e '^"' -e '^-cp$' "$build/java.options" >"$own/java.flags"
  ls "$own/lib" >"$own/jars"
  REEVE_HOME=$PWD/training "$own/reeve" --version
  jvm -XX:AOTMode=record -XX:AOTConfiguration=classes.aot dev.reeve.Training "$PWD/training"
  jvm -XX:AOTMode=create -XX:AOTConfiguration=classes.aot "-XX:AOTCache=$own/reeve.aot"
  chmod -R a+rX "$own"
fi
tar -c -f reeve.tar -C "${own%/*}" --exclude "$id/location" --exclude "$id/java.options" "$id"
gzip -3 reeve.tar
