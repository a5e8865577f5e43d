# Unpacks Reeve's tarball from standard input under the directory $1, and links `reeve` into the directory $2.
set -eu
mkdir -p "$1" "$2"
draft=$(mktemp -d "$1/.draft-XXXXXX")
trap 'rm -rf "$draft"' EXIT
tar -xzo -f - -C "$draft"
build=$(dirname "$(readlink -f "$draft"/*/install)")
id=${build##*/}
mv -T "$build" "$1/$id" 2>/dev/null || [ -x "$1/$id/reeve" ]
ln -sfn "$id" "$1/current"
ln -sfn "$1/current/reeve" "$2/reeve"
