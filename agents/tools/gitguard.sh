# The git on a command's PATH. Only a step's files are committed, so this refuses
# what would move work out of them, or into refs that end with the step.
# Set above: guard_git, the real git; guard_private, the step's own git directory;
# guard_common, the user's, which a command can reach where there is no sandbox.
set -f

refuse() {
	echo "git-baton: 'git $guard_command' is refused here: only the files of this worktree are kept." \
		"Your step is committed for you, so leave your changes in the files." \
		"${1:-$(instead)}" >&2
	exit 1
}

# instead says how to get what the refused command is commonly used for.
instead() {
	case $guard_command in
	stash) echo 'To see a test fail on the old code, take the fix out with' \
		'git diff HEAD -- FILES >"$TMPDIR/fix" && git apply -R "$TMPDIR/fix", run the test,' \
		'and put it back with git apply "$TMPDIR/fix".' ;;
	checkout | switch | worktree | bisect) echo "To take back changes to files, use 'git restore'." \
		'To read another commit, use git show REV:FILE; to run it, mkdir "$TMPDIR/other" && git archive REV | tar -x -C "$TMPDIR/other".' ;;
	reset) echo "To take back changes to files, use 'git restore'; to unstage them, 'git restore --staged'." ;;
	cherry-pick | am) echo "To bring in a commit's change, use 'git show REV | git apply'; for a patch, 'git apply FILE'." ;;
	revert) echo "To undo a commit's change, use 'git show REV | git apply -R'." ;;
	merge | rebase) echo "To bring in a branch's change, use 'git diff HEAD...BRANCH | git apply --3way'." ;;
	fetch | pull | remote) echo "The remote branches that the user has fetched are here: see 'git branch -r'." ;;
	commit) echo 'Say in your answer what you changed and why.' ;;
	push | send-pack | branch | tag | notes | update-ref) echo 'Say in your answer what the user should publish or name.' ;;
	*) echo 'Reading commands work, and so do add, mv, rm and restore.' ;;
	esac
}

# ask runs the real git with the caller's options that choose a repository.
ask() {
	eval "\"\$guard_git\" $guard_options \"\$@\"" 2>/dev/null
}

keep_option() {
	guard_count=$((guard_count + 1))
	eval "guard_option$guard_count=\$1"
	guard_options="$guard_options \"\$guard_option$guard_count\""
}

# ours succeeds if the command is aimed at the step's repository or the user's.
ours() {
	guard_target=$(ask rev-parse --path-format=absolute --git-common-dir)
	[ "$guard_target" -ef "$guard_private" ] || [ "$guard_target" -ef "$guard_common" ]
}

# private succeeds if the command is aimed at the step's repository.
private() {
	ours && [ "$guard_target" -ef "$guard_private" ]
}

# has succeeds if an argument matches the patterns in $1.
has() {
	guard_patterns=$1
	shift
	for guard_word; do
		eval "case \$guard_word in $guard_patterns) return 0 ;; esac"
	done
	return 1
}

count_operands() {
	guard_operands=0
	for guard_word; do
		case $guard_word in -*) ;; *) guard_operands=$((guard_operands + 1)) ;; esac
	done
}

# lists succeeds if the arguments of branch or tag only list.
lists() {
	count_operands "$@"
	[ $guard_operands = 0 ] ||
		has '-l|--list|--contains*|--no-contains*|--merged*|--no-merged*|--points-at*' "$@"
}

# names_files succeeds if checkout or reset is given files, and so leaves HEAD alone.
names_files() {
	has '-[bB]*|--orphan*|--detach|--hard|--soft' "$@" && return 1
	for guard_last; do :; done
	case $guard_last in '' | -*) return 1 ;; esac
	has -- "$@" || ! ask rev-parse --quiet --verify "$guard_last^{commit}" >/dev/null &&
		[ -n "$(ask ls-files -- "$guard_last")" ]
}

# harmless succeeds for the forms of a guarded command that only read, or change files.
harmless() {
	count_operands "$@"
	case $guard_command in
	branch) ! has '-[dDmMcCfut]*|--delete|--move|--copy|--force|--set-*|--unset-*|--edit-*' "$@" && lists "$@" ;;
	tag) ! has '-[dasfmu]*|--delete|--force' "$@" && { lists "$@" || has '-v|--verify|-n*' "$@"; } ;;
	config)
		has '--unset*|--add|--replace-all|--re*-section|-e|--edit|set|unset|edit|re*-section' "$@" && return 1
		[ $guard_operands -le 1 ] || has '--get*|-l|--list|get|list' "$@"
		;;
	stash) has 'list|show' "$1" ;;
	worktree | sparse-checkout) has list "$1" ;;
	notes) [ $# = 0 ] || has 'list|show' "$1" ;;
	remote) [ $guard_operands = 0 ] || has 'show|get-url' "$1" "$2" ;;
	submodule) [ $guard_operands = 0 ] || has 'status|summary' "$1" "$2" ;;
	reflog) ! has 'expire|delete|drop|write' "$1" ;;
	symbolic-ref) [ $guard_operands -le 1 ] && ! has '-d|--delete' "$@" ;;
	checkout | reset) names_files "$@" ;;
	*) return 1 ;;
	esac
}

# compares_with_index succeeds for a diff that would pass over the work that was
# staged for the step. One that tests for changes, as scripts do, is meant to.
compares_with_index() {
	has '--cached|--staged|--no-index|--exit-code|--quiet' "$@" && return 1
	count_operands "$@"
	# Git compares two files with each other if one lies outside the repository.
	[ $guard_operands = 2 ] && has '/*|../*' "$@" && return 1
	for guard_word; do
		case $guard_word in
		--) break ;;
		-*) ;;
		*) [ -z "$(ask rev-parse --revs-only "$guard_word" --)" ] || return 1 ;;
		esac
	done
}

# spare_hidden keeps clean off the run's folder, which git takes for ignored.
spare_hidden() {
	read -r guard_hidden <"$guard_private/baton-hidden"
	guard_added="-e /$guard_hidden"
	has '-X*|-[!-]*X*' "$@" || return
	# With -X the patterns name what to remove.
	guard_added="-e !/$guard_hidden/**"
	while [ "$guard_hidden" != . ]; do
		guard_added="$guard_added -e !/$guard_hidden"
		guard_hidden=$(dirname "$guard_hidden")
	done
}

judge() {
	while :; do
		case $1 in
		-C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source)
			[ $# -gt 1 ] || return
			keep_option "$1"
			shift
			keep_option "$1"
			;;
		--git-dir=* | --work-tree=* | --config-env=* | --bare) keep_option "$1" ;;
		-*) ;;
		'') return ;;
		*) break ;;
		esac
		shift
	done
	guard_command=$1
	shift
	[ $guard_depth != 0 ] || guard_arguments=$#
	case $guard_command in
	diff) [ ! -f "$guard_private/baton-pending" ] || ! compares_with_index "$@" || ! private || guard_added=HEAD ;;
	clean) [ ! -f "$guard_private/baton-hidden" ] || ! private || spare_hidden "$@" ;;
	log | rev-parse | rev-list | cat-file | ls-tree | blame | init | clone | version | help | status | diff-files | \
		diff-index | show | ls-files | grep | add | stage | rm | mv | restore | apply | update-index | describe | hash-object) ;;
	config)
		harmless "$@" || ! ours || { [ "$guard_target" -ef "$guard_private" ] && ! has '--global|--system' "$@"; } ||
			refuse "Settings can be changed for this worktree alone."
		;;
	checkout | reset | branch | tag | stash | worktree | sparse-checkout | notes | remote | submodule | reflog | symbolic-ref | \
		commit | switch | push | pull | fetch | merge | rebase | cherry-pick | revert | am | bisect | update-ref | \
		replace | gc | prune | repack | pack-refs | maintenance | filter-branch | fast-import | send-pack)
		harmless "$@" || ! ours || refuse
		;;
	*)
		guard_alias=$(ask config --get "alias.$guard_command") || return
		guard_depth=$((guard_depth + 1))
		case $guard_alias in
		# Git runs these with itself first on PATH, out of this script's sight.
		'!'*) ! ours || refuse "It is an alias for a shell command: run that command itself." ;;
		*) [ $guard_depth -gt 20 ] || judge $(printf '%s' "$guard_alias" | tr -d "\"'") "$@" ;;
		esac
		;;
	esac
}

guard_options='' guard_count=0 guard_depth=0 guard_command='' guard_added=''
judge "$@"
if [ -n "$guard_added" ]; then
	# The words go round once, and those to add follow the command.
	guard_left=$#
	for guard_word; do
		shift
		set -- "$@" "$guard_word"
		guard_left=$((guard_left - 1))
		[ $guard_left != "$guard_arguments" ] || set -- "$@" $guard_added
	done
fi
exec "$guard_git" "$@"
