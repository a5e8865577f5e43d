# Unpacks Reeve's tarball from standard input below the folder $1, and links `reeve` into the folder $2.
set -eu
mkdir -p "$1" "$2"
draft=$(mktemp -d "$1/.draft-XXXXXX")
trap 'rm -rf "$draft"' EXIT
tar -xzo -f - -C "$draft"
id=$(ls "$draft")
mv -T "$draft/$id" "$1/$id" 2>/dev/null || [ -x "$1/$id/reeve" ]
ln -sfn "$id" "$1/current"
ln -sfn "$1/current/reeve" "$2/reeve"
