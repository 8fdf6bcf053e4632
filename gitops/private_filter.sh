# Stands in for a filter whose command or key is out of a step's reach. It turns
# the contents that it has a file for into that file, and leaves others as they are.
# Usage: filter.sh smudge|clean <content
set -e
id=$(git hash-object -w --no-filters --stdin)
known=${0%/*}/$1/$id
if [ -f "$known" ]; then exec cat "$known"; fi
exec git cat-file blob "$id"
