package ui

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Interactive reports whether there is a person to ask. A job in the
// background has none: reading the terminal would stop it.
func (u *UI) Interactive() bool {
	return u.Err.Terminal && term.IsTerminal(int(u.In.Fd())) && inForeground(u.In)
}

// inForeground is false only if the terminal belongs to another job just now.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}

// Confirm asks a question on the terminal. Anything but yes is no.
func (u *UI) Confirm(question string) bool {
	ctx, stop := Interruptible()
	defer stop()
	u.Err.Printf("%s [y/N] ", question)
	answer := strings.ToLower(u.readLine(ctx))
	return answer == "y" || answer == "yes"
}

// Consult shows what a supervising model says, and reads the user's answer.
func (u *UI) Consult(ctx context.Context, said string) (string, error) {
	return u.prompt(ctx, Sprintf("\n%s\n\n%s ", said, u.Err.Cyan("Your answer (none ends here):")))
}

func (u *UI) prompt(ctx context.Context, text Styled) (string, error) {
	u.dropTyped()
	u.Err.Printf("%s", text)
	return u.readLine(ctx), context.Cause(ctx)
}

// readLine returns the next line typed, or nothing if ctx or the input ends. It
// leaves no read behind that would take a later line.
func (u *UI) readLine(ctx context.Context) string {
	for ctx.Err() == nil {
		if line, ready := u.typed(50 * time.Millisecond); strings.HasSuffix(line, "\n") {
			return strings.TrimSpace(line)
		} else if ready {
			break
		}
	}
	u.Err.Printf("\n")
	return ""
}

// typed waits for the terminal to hand over a line.
func (u *UI) typed(wait time.Duration) (line string, ready bool) {
	var input unix.FdSet
	input.Set(int(u.In.Fd()))
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	if n, _ := unix.Select(int(u.In.Fd())+1, &input, nil, nil, &timeout); n < 1 {
		return "", false
	}
	buffer := make([]byte, 4096) // the longest line that a terminal takes
	n, _ := u.In.Read(buffer)
	return string(buffer[:n]), true
}

// dropTyped discards lines typed ahead, which are no answer to what comes next.
func (u *UI) dropTyped() {
	for line, _ := u.typed(0); line != ""; {
		line, _ = u.typed(0)
	}
}

// interact gives the keyboard to a model until it quits or ctx ends.
func (u *UI) interact(ctx context.Context, model tea.Model) error {
	program := tea.NewProgram(model, tea.WithInput(u.In), tea.WithOutput(u.Err.file), tea.WithoutSignalHandler(),
		tea.WithWindowSize(u.Err.size()))
	// A message, and not the program's own context, so that the model can clear its view.
	defer context.AfterFunc(ctx, func() { program.Send(dismissed{}) })()
	_, err := program.Run()
	return err
}

// dismissed tells a model to quit.
type dismissed struct{}

// size returns the columns and rows to draw in. Some terminals report none.
func (s *Stream) size() (width, height int) {
	width, height, _ = term.GetSize(int(s.file.Fd()))
	if width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Interruptible returns a context that ends when the process is told to. An
// interrupt or a hangup that it was started ignoring, as under nohup, stays
// ignored: asking for a signal would undo that.
func Interruptible() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	return signal.NotifyContext(context.Background(), signals...)
}
