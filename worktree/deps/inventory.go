package deps

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An inventory is the state of a copy's files, by their paths in it. Comparing
// two gives the changes that an overlay would have recorded by itself.
type inventory map[string]state

// state changes whenever a file does.
type state struct {
	Mode              fs.FileMode `json:"m"`
	Inode             uint64      `json:"i,omitzero"`
	Modified, Changed int64       `json:",omitzero"`
}

func stateOf(file string, kind fs.FileMode) (state, error) {
	var stat unix.Stat_t
	err := unix.Lstat(file, &stat)
	return state{kind | fs.FileMode(stat.Mode).Perm(), stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano()}, pathError("lstat", file, err)
}

func takeInventory(dir string) (inventory, error) {
	found := inventory{}
	err := filepath.WalkDir(dir, func(file string, item fs.DirEntry, err error) error {
		switch {
		case unavailable(err) || file == dir:
			return nil
		case err != nil:
			return err
		case special(item.Type()):
			return nil
		}
		now, err := stateOf(file, item.Type())
		if item.IsDir() {
			now = state{Mode: now.Mode} // its files tell what has changed in it
		}
		found[file[len(dir)+1:]] = now
		return err
	})
	return found, err
}

// recordChanges writes to the folder changes how dir differs from the inventory.
// It leaves dir as it is, so that it can be repeated after a kill.
func (before inventory) recordChanges(dir, changes string) error {
	after, err := takeInventory(dir)
	if err != nil {
		return err
	}
	for name, now := range after {
		if now == before[name] {
			continue
		}
		to := filepath.Join(changes, name)
		if now.Mode.IsDir() {
			err = os.MkdirAll(to, 0o777)
		} else if err = os.MkdirAll(filepath.Dir(to), 0o777); err == nil {
			err = link(filepath.Join(dir, name), to)
		}
		if err != nil {
			return err
		}
	}
	for name := range before {
		_, remains := after[name]
		parent := filepath.Dir(name)
		if remains || parent != "." && !after[parent].Mode.IsDir() {
			continue
		}
		if err := whiteOut(filepath.Join(changes, name), true); err != nil {
			return err
		}
	}
	return nil
}
