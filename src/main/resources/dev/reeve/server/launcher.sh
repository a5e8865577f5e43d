#!/bin/sh
# Runs Reeve from its tarball. The JVM's options name this folder, so they are written when it is first run from here.
set -eu
here=$(readlink -f "$0")
here=${here%/*}

quoted() {
  printf '%s\n' "$1" | sed 's/[\\"]/\\&/g; s/.*/"&"/'
}

if ! { read -r known <"$here/location"; } 2>/dev/null || [ "$known" != "$here" ]; then
  jars=$here/reeve.jar
  while read -r jar; do
    jars=$jars:$here/lib/$jar
  done <"$here/jars"
  {
    cat "$here/java.flags"
    quoted "-Dorg.sqlite.lib.path=$here"
    echo -cp
    quoted "$jars"
    [ ! -e "$here/reeve.aot" ] || quoted "-XX:AOTCache=$here/reeve.aot"
  } >"$here/.options-$$"
  mv "$here/.options-$$" "$here/java.options"
  printf '%s\n' "$here" >"$here/location"
fi
exec "$here/reeve-client" "$@"
