// Package handwork reads from a shell command what it writes by hand: with a
// redirection, a file utility or code given on its command line. Whatever else it
// writes comes from an installer, a build or a script, which others can run again.
package handwork

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gitbaton/gitops/disk"
)

// Work is what a command writes by hand. Its paths are from the worktree's root.
type Work struct {
	// Files may be folders too, written with all that they hold.
	Files []string
	// Named are paths of which only the name itself may have been written: a new
	// folder, or a string in code that writes.
	Named []string
	// Scripts are the worktree's files that it runs.
	Scripts []string
	// Elsewhere says that it also writes outside the worktree, or where its text does not tell.
	Elsewhere bool
}

// Read returns the work of a script that starts in the folder dir of the worktree at root.
func Read(script, root, dir string) Work {
	r := &reader{root: root, dir: path.Join(root, dir)}
	r.script(script)
	return r.work
}

type reader struct {
	root string
	dir  string // absolute, or unknown
	// previous is where `cd -` leads, and pushed where popd does.
	previous string
	pushed   []string
	work     Work
}

// unknown stands in a word for a part that only the shell can work out.
const unknown = "\x00"

func (r *reader) script(text string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil { // the shell runs the lines before its mistake
		r.work.Elsewhere = true
		return
	}
	syntax.Walk(file, r.visit)
}

func (r *reader) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Subshell:
		r.subshell(node.Stmts)
		return false
	case *syntax.CmdSubst:
		r.subshell(node.Stmts)
		return false
	case *syntax.Stmt:
		input := r.redirects(node.Redirs)
		if call, ok := node.Cmd.(*syntax.CallExpr); ok {
			var words []string
			for _, word := range call.Args {
				words = append(words, textOf(word.Parts))
			}
			r.call(words, input)
		}
	}
	return true
}

// subshell reads statements whose changes of folder end with them.
func (r *reader) subshell(statements []*syntax.Stmt) {
	inner := reader{root: r.root, dir: r.dir, work: r.work}
	for _, statement := range statements {
		syntax.Walk(statement, inner.visit)
	}
	r.work = inner.work
}

// redirects notes the files that a statement's output goes to, and returns the text that it is fed.
func (r *reader) redirects(redirects []*syntax.Redirect) (input string) {
	for _, redirect := range redirects {
		switch op := redirect.Op.String(); {
		case redirect.Hdoc != nil:
			input = textOf(redirect.Hdoc.Parts)
		case op == "<<<":
			input = textOf(redirect.Word.Parts)
		case strings.Contains(op, ">") && op != ">&":
			r.writes(textOf(redirect.Word.Parts))
		}
	}
	return input
}

func textOf(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(textOf(part.Parts))
		case *syntax.ParamExp:
			switch {
			case part.Param != nil && part.Param.Value == "TMPDIR":
				text.WriteString("/tmp")
			case part.Param != nil && part.Param.Value == "PWD":
				text.WriteString(".")
			default:
				text.WriteString(unknown)
			}
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

func (r *reader) call(words []string, input string) {
	if len(words) == 0 {
		return
	}
	program, args := strings.TrimRight(path.Base(words[0]), "0123456789."), words[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(word string) bool { return strings.HasPrefix(word, "-") })
	switch program {
	case "cd", "pushd", "popd":
		r.changeDir(program, args, operands)
	case "tee", "touch", "truncate":
		r.writes(operands...)
	case "sed", "perl":
		if slices.ContainsFunc(args, isInPlace) && len(operands) > 0 {
			r.writes(operands[1:]...)
		} else if program == "perl" {
			r.interpret(program, args, input)
		}
	case "cp", "mv", "ln", "rsync":
		r.copies(operands)
	case "install":
		if at := slices.Index(args, "-m"); at >= 0 && at+1 < len(args) {
			operands = slices.DeleteFunc(operands, func(word string) bool { return word == args[at+1] })
		}
		r.copies(operands)
	case "mkdir":
		r.names(operands...)
	case "patch", "ed", "ex", "dd":
		r.work.Elsewhere = true
	case "git":
		r.work.Elsewhere = r.work.Elsewhere || slices.Contains(args, "apply")
	case "eval":
		r.script(strings.Join(args, " "))
	case "sh", "bash", "zsh", "python", "node", "ruby", "php":
		r.interpret(program, args, input)
	case "xargs", "find":
		r.wrapped(append(slices.Clone(args), unknown), "")
	case "env", "timeout", "nice", "nohup", "command", "exec":
		r.wrapped(args, input)
	case "uv", "poetry", "pipenv":
		if len(args) > 0 && args[0] == "run" {
			r.wrapped(args, input)
		}
	default:
		if strings.Contains(words[0], "/") && !path.IsAbs(words[0]) {
			r.runs(words[0])
		}
	}
}

func (r *reader) changeDir(program string, args, operands []string) {
	from := r.dir
	switch {
	case program == "popd" && len(r.pushed) > 0:
		r.dir, r.pushed = r.pushed[len(r.pushed)-1], r.pushed[:len(r.pushed)-1]
	case slices.Contains(args, "-"):
		r.dir = cmp.Or(r.previous, unknown)
	default:
		r.dir = r.absolute(append(operands, unknown)[0])
	}
	if program == "pushd" {
		r.pushed = append(r.pushed, from)
	}
	r.previous = from
}

// wrapped reads the command among another's arguments.
func (r *reader) wrapped(args []string, input string) {
	known := regexp.MustCompile(`^(tee|sed|perl|cp|mv|patch|sh|bash|python[\d.]*|node|ruby|php)$`)
	if at := slices.IndexFunc(args, known.MatchString); at >= 0 {
		r.call(args[at:], input)
	}
}

func isInPlace(option string) bool {
	return strings.HasPrefix(option, "--in-place") || strings.HasPrefix(option, "-") && strings.HasPrefix(strings.TrimLeft(option[1:], "0Eelnprz"), "i")
}

// endsInOption reports whether an argument is one-letter options, of which letter is the last.
func endsInOption(arg string, letter byte) bool {
	return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && arg[len(arg)-1] == letter
}

func (r *reader) interpret(program string, args []string, input string) {
	isShell := strings.HasSuffix(program, "sh")
	code := input
	for i, arg := range args {
		givesCode := arg == "-c" || isShell && endsInOption(arg, 'c') || !isShell && slices.Contains([]string{"-e", "-p", "--eval"}, arg)
		if givesCode && i+1 < len(args) {
			code = args[i+1]
			break
		}
		if arg == "-" {
			break
		}
		isValue := isShell && i > 0 && endsInOption(args[i-1], 'o') // as in -euo pipefail
		if !strings.HasPrefix(arg, "-") && !isValue {
			r.runs(arg)
			return
		}
	}
	if isShell {
		outer := r.dir
		r.script(code)
		r.dir = outer
	} else if regexp.MustCompile(`(?i)write|appendFile|copy|rename|dump\(|put_contents|['"][wa]b?['"]`).MatchString(code) {
		r.work.Elsewhere = true
		r.names(regexp.MustCompile(`[\w@./-]+`).FindAllString(code, -1)...)
	}
}

// runs notes a script. One from outside the worktree is in no commit.
func (r *reader) runs(script string) {
	if name, inside := disk.Below(r.root, r.absolute(script)); inside {
		r.work.Scripts = append(r.work.Scripts, name)
	} else {
		r.work.Elsewhere = true
	}
}

// copies notes what a copy makes. Into a folder, that is not all that the folder holds.
func (r *reader) copies(operands []string) {
	if len(operands) < 2 {
		return
	}
	sources, target := operands[:len(operands)-1], operands[len(operands)-1]
	if !strings.HasSuffix(target, "/") && len(sources) == 1 && !disk.IsDir(r.absolute(target)) {
		r.writes(target)
		return
	}
	for _, source := range sources {
		r.writes(path.Join(target, path.Base(source)))
	}
}

func (r *reader) writes(targets ...string) {
	for _, target := range targets {
		file := r.absolute(target)
		if strings.ContainsAny(strings.TrimPrefix(file, r.root), unknown+"*") {
			r.work.Elsewhere = true
		} else if name, inside := disk.Below(r.root, file); inside && file != r.root {
			r.work.Files = append(r.work.Files, name)
		} else if !inside && !disk.Within(file, "/tmp", "/dev") {
			r.work.Elsewhere = true
		}
	}
}

func (r *reader) names(paths ...string) {
	for _, name := range paths {
		if name, inside := disk.Below(r.root, r.absolute(name)); inside {
			r.work.Named = append(r.work.Named, name)
		}
	}
}

func (r *reader) absolute(name string) string {
	if strings.HasPrefix(name, "~") {
		return unknown
	}
	if path.IsAbs(name) || strings.HasPrefix(name, unknown) {
		return path.Clean(name)
	}
	return path.Join(r.dir, name)
}
