package source

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// TOMLProblem says at its line why the decoder refused a file's text.
func TOMLProblem(file, text string, err error) Problem {
	pos := Pos{File: file, Line: 1}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		pos.Line, _ = syntax.Position()
	}
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	if lines := strings.Split(text, "\n"); pos.Line <= len(lines) && strings.Contains(lines[pos.Line-1], "\u00a0") {
		cause = "the line holds a no-break space, as pasted text does; type an ordinary one"
	}
	return Problem{Pos: pos, Message: "not valid TOML: " + cause}
}
