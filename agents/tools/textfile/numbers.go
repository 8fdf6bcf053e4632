package textfile

import "strconv"

// numberMark follows a line's number. Unlike a tab or a colon it is not taken
// for indentation, and hardly any file has it there, so a copy of it can be told.
const numberMark = "│"

// Numbered returns a line, without its end, as models are shown it.
func Numbered(number int, text string) string { return strconv.Itoa(number) + numberMark + text }
