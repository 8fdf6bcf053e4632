# the project's generators
on_generated() {
	tr '\n' '\0' <{chain_dir}/inputs/generated | xargs -0 git --literal-pathspecs "$@" --
}
# The generator starts from what the author had, so a file that it does not write is found out.
take_from() {
	on_generated restore --source="$1" --worktree || exit
	# Make and its like rebuild only what is older than its inputs.
	tr '\n' '\0' <{chain_dir}/inputs/generated | xargs -0 touch -c -t 200001010000 -- || exit
}
generate() {
	(eval "$1") >"$TMPDIR/all" 2>&1 </dev/null && return
	printf 'The generated files could not be checked, since this command of `generate` failed: %s\n' "$1"
	tail -c 3000 "$TMPDIR/all"
	exit 1
}
compare() {
	on_generated diff -R --text --no-ext-diff --no-textconv --no-color HEAD >"$TMPDIR/differs" || exit
	if [ -s "$TMPDIR/differs" ]; then
		echo 'The change has generated files that the commands of `generate` do not write that way. Generate them again,'
		echo 'or add the command that makes them. The lines with + are those that only the change has:'
		head -c 3000 "$TMPDIR/differs"
		exit 1
	fi
	git restore --source=HEAD --staged --worktree -- . || exit
	git ls-files -z --others --exclude-standard | xargs -0 rm -rf --
}
