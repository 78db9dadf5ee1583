//go:build unix

package index

import "golang.org/x/sys/unix"

func statOf(file string) (stat, error) {
	var s unix.Stat_t
	err := unix.Lstat(file, &s)
	return stat{uint32(s.Ctim.Sec), uint32(s.Ctim.Nsec), uint32(s.Mtim.Sec), uint32(s.Mtim.Nsec),
		uint32(s.Dev), uint32(s.Ino), 0, s.Uid, s.Gid, uint32(s.Size)}, err
}
