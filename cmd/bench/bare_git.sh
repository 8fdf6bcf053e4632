# Each argument is a stage: its steps as ID:FILE, where FILE may be empty.
# A step is a commit in a reused worktree. Prints the last commit.

step() {
	tree=$HOME/tree-$1 id=${2%%:*} file=${2#*:}
	cd "$tree"
	git checkout -q -f --detach "$tip"
	cp "$HOME/handoff" "handoff-$id.md"
	[ -z "$file" ] || echo "written by step $id" >"$file"
	git add -A
	git -c maintenance.auto=false commit -q -m "Step $id"
	git rev-parse HEAD
}

tip=$(git rev-parse HEAD)
for stage; do
	# Git cannot add two worktrees at once.
	n=0
	for member in $stage; do
		n=$((n + 1))
		[ -d "$HOME/tree-$n" ] || git worktree add -q --no-checkout --detach "$HOME/tree-$n"
	done
	tip=$(
		n=0
		for member in $stage; do
			n=$((n + 1))
			step $n "$member" &
		done
		wait
	)
	if [ $n -gt 1 ]; then
		git -C "$HOME/tree-1" -c maintenance.auto=false merge -q -m Merge $tip >&2
		tip=$(git -C "$HOME/tree-1" rev-parse HEAD)
	fi
done
git update-ref refs/floor "$tip"
echo "$tip"
