package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// watchMemory samples the summed PSS of this process's descendants until peak
// is called.
func watchMemory(how watch) (peak func() memory, err error) {
	// A process that detaches itself then stays among the descendants.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	stop, highest := make(chan struct{}), make(chan memory)
	go func() {
		var most memory
		for rest := time.Millisecond; ; {
			select {
			case <-stop:
				highest <- most
				return
			case <-time.After(rest):
			}
			began := time.Now()
			most = most.orHigher(memoryBelow("self"))
			rest = min(time.Duration(how)*time.Since(began), 200*time.Millisecond)
		}
	}()
	return func() memory { close(stop); return <-highest }, nil
}

// Processes come and go while they are read; one that has gone counts as nothing.
func memoryBelow(pid string) (total memory) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			total = total.plus(memoryOf(child)).plus(memoryBelow(child))
		}
	}
	return total
}

func memoryOf(pid string) memory {
	// Between vfork and exec, a child shows its parent's memory as its own.
	const flagsField, forkedWithoutExec = 6, 0x40
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= flagsField {
		return memory{}
	}
	if flags, _ := strconv.ParseUint(fields[flagsField], 10, 64); flags&forkedWithoutExec != 0 {
		return memory{}
	}
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	field := func(name string) uint64 {
		_, rest, _ := strings.Cut(string(rollup), "\n"+name+":")
		var kib uint64
		_, _ = fmt.Sscan(rest, &kib)
		return kib << 10
	}
	return memory{all: field("Pss"), own: field("Pss_Anon") + field("Pss_Shmem")}
}
