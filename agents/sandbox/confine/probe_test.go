package confine

import (
	"strings"
	"testing"
)

func TestTheProbeFindsAnOpenBox(t *testing.T) {
	err := Probe(Off, false, t.TempDir())
	for _, want := range []string{"read a closed file", "write to a read-only file", "change the mode", "reach a server"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the probe does not say that a command can %s: %v", want, err)
		}
	}
}

func TestThisMachineHasASandbox(t *testing.T) {
	system, err := Detect(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Log(system)
}

func BenchmarkProbe(b *testing.B) {
	for _, backend := range backends() {
		b.Run(string(backend), func(b *testing.B) {
			for b.Loop() {
				if err := Probe(backend, backend == Namespaces, b.TempDir()); err != nil {
					b.Skip(err)
				}
			}
		})
	}
}
