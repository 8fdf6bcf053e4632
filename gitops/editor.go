package gitops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Edit opens a file in the editor that git would use, and waits for it.
func (r *Repo) Edit(ctx context.Context, file string) error {
	out, err := r.git(ctx, call{args: []string{"var", "GIT_EDITOR"}, asUser: true})
	editor := strings.TrimSpace(string(out))
	if err != nil || editor == "" {
		return errors.New("no editor is set; name one with `git config --global core.editor NAME`")
	}
	// As in git, the setting is a shell command. Ctrl-C is the editor's to handle, so ctx does not end it.
	cmd := exec.Command("sh", "-c", editor+` "$@"`, editor, file)
	cmd.Dir, cmd.Env = r.Dir, Environ()
	// Standard output may be a pipe that waits for JSON.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor (%s) failed: %w", editor, err)
	}
	return nil
}

// EditMessage has the user edit a commit message as `git commit --edit` does: in
// COMMIT_EDITMSG, where it stays, with hint as a comment, and comments then removed.
func (r *Repo) EditMessage(ctx context.Context, message, hint string) (string, error) {
	comment, err := r.git(ctx, call{args: []string{"stripspace", "--comment-lines"}, stdin: strings.NewReader(hint)})
	if err != nil {
		return "", err
	}
	file := r.GitDir + "/COMMIT_EDITMSG"
	if err := os.WriteFile(file, []byte(message+"\n"+string(comment)), 0o666); err != nil {
		return "", err
	}
	if err := r.Edit(ctx, file); err != nil {
		return "", err
	}
	edited, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	edited, err = r.git(ctx, call{args: []string{"stripspace", "--strip-comments"}, stdin: strings.NewReader(string(edited))})
	return string(edited), err
}
