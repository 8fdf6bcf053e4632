package doctor

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/chains/plan"
)

func (x *exam) sandbox() {
	const area = "sandbox"
	system, err := plan.DetectSandbox(x.settings)
	switch gaps := system.Gaps(); {
	case err != nil:
		x.add(area, Problem, err.Error(), "")
		return
	case system.Backend == confine.Off:
		x.add(area, Warning, "it is switched off: commands can write wherever you can, and read your keys",
			"remove off = true under [sandbox] in "+x.settings.InPi("baton.toml").Abs)
		return
	case system.Missed == nil:
		x.ok(area, "%s", strings.Join(append([]string{system.Backend.Name() + " passed the probe"}, gaps...), "; "))
	default:
		message := fmt.Sprintf("%s passed the probe, but %s. The cause: %v", system.Backend.Name(), strings.Join(gaps, "; "), system.Missed)
		cure := confine.Cure()
		if system.Backend == confine.Namespaces {
			cure = "point XDG_STATE_HOME at a disk that can hold an overlay's changes, such as ext4, XFS or Btrfs"
		}
		x.add(area, Warning, message, cure)
	}
	box := x.settings.Sandbox
	if widened := slices.Concat(box.Write, box.Read, box.Env, box.Network); len(widened) > 0 {
		x.ok(area, "your baton.toml opens %s", strings.Join(widened, ", "))
	}
}
