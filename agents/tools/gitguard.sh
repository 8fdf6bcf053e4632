# The git on a command's PATH. Only a step's files are committed, so this refuses
# what would move work out of them, or into refs that end with the step.
# Set above: guard_git, the real git; guard_private, the step's own git directory;
# guard_common, the user's, which a command can reach where there is no sandbox.
set -f

refuse() {
	echo "git-baton: 'git $guard_command' is refused here: only the files of this worktree are kept." \
		"Your step is committed for you, so leave your changes in the files." \
		"${1:-Reading commands work, and so do add, mv, rm and restore.}" >&2
	exit 1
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
	case $guard_command in
	log | rev-parse | rev-list | cat-file | ls-tree | blame | init | clone | version | help | status | diff | diff-files | \
		diff-index | show | ls-files | grep | clean | add | stage | rm | mv | restore | apply | update-index | describe | hash-object) ;;
	checkout | reset) ! ours || harmless "$@" || refuse "To take back changes to files, use 'git restore'." ;;
	config)
		harmless "$@" || ! ours || { [ "$guard_target" -ef "$guard_private" ] && ! has '--global|--system' "$@"; } ||
			refuse "Settings can be changed for this worktree alone."
		;;
	branch | tag | stash | worktree | sparse-checkout | notes | remote | submodule | reflog | symbolic-ref | \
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

guard_options='' guard_count=0 guard_depth=0 guard_command=''
judge "$@"
exec "$guard_git" "$@"
