# the project's checks
check() {
	(eval "$1") >"$TMPDIR/all" 2>&1 </dev/null
	printf 'Exit status %d of: %s\n' $? "$1"
	# What a command rewrites or leaves behind is no part of the change.
	git restore --source=HEAD --staged --worktree -- . || exit
	git ls-files -z --others --exclude-standard | xargs -0 rm -rf -- || exit
	if [ "$(wc -c <"$TMPDIR/all")" -gt 6000 ]; then
		echo 'Its output is long: this is the start, of the lines that name a changed file if any do.'
		grep -aF -f {chain_dir}/inputs/paths "$TMPDIR/all" >"$TMPDIR/some" && mv "$TMPDIR/some" "$TMPDIR/all"
	fi
	head -c 6000 "$TMPDIR/all" | awk '{ print "| " $0 }'
}
