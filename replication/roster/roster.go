// Package roster owns who is trusted: this node's key, the list of machines, its cache on disk and its
// exchange with a branch of the brain's remote.
//
// A roster only grows. Each machine signs and numbers its own entry, and removals and drops are never
// taken back, so any two rosters merge to the same result in either order.
package roster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"cabecao-node/internal/object"
)

// The limits of a roster. One that is past a count or the size is refused whole, with ErrTooLarge; an
// entry that is past MaxAddresses or MaxText is malformed.
const (
	MaxBytes          = 4 << 20
	MaxMembers        = 128
	MaxRemoved        = 4096
	MaxDrops          = 1024
	MaxDroppedCommits = 50_000 // in all drops together, and as many files
	MaxAddresses      = 16     // of one member
	MaxText           = 255    // bytes in a name, branch, version, host or drop's id
)

var (
	// ErrVersion is wrapped for a roster, cache or key file in a format that this program does not know.
	ErrVersion = errors.New("unknown format version")
	// ErrTooLarge is wrapped for a roster that is, or would become, past the limits.
	ErrTooLarge = errors.New("the roster is too large")
)

// Member is one machine.
type Member struct {
	Key       Key      `json:"key"`
	Machine   string   `json:"machine"`
	Branch    string   `json:"branch"`              // the remote's branch that it syncs
	Version   string   `json:"version"`             // of its program
	Addresses []string `json:"addresses,omitempty"` // host:port
}

// Drop is the commits that an accepted force push dropped, and the versions of files that went with them.
type Drop struct {
	ID      string        `json:"id"`
	Commits []object.Hash `json:"commits,omitempty"`
	Files   []object.Hash `json:"files,omitempty"`
}

// Roster is the machines at one moment, sorted by key and by id. No member's key is in Removed.
type Roster struct {
	Members []Member `json:"members,omitempty"`
	Removed []Key    `json:"removed,omitempty"`
	Drops   []Drop   `json:"drops,omitempty"`
}

// Member returns the machine with that key.
func (r Roster) Member(key Key) (Member, bool) {
	if i := slices.IndexFunc(r.Members, func(m Member) bool { return m.Key == key }); i >= 0 {
		return r.Members[i], true
	}
	return Member{}, false
}

// IsRemoved reports whether the key was taken off for good.
func (r Roster) IsRemoved(key Key) bool { return slices.Contains(r.Removed, key) }

// Digest is the same on two machines exactly when their rosters are.
func (r Roster) Digest() string {
	data, _ := json.Marshal(r)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func (m Member) equal(other Member) bool {
	return m.Key == other.Key && m.Machine == other.Machine && m.Branch == other.Branch &&
		m.Version == other.Version && slices.Equal(m.Addresses, other.Addresses)
}

func (m Member) check() error {
	if m.Machine == "" {
		return errors.New("the machine has no name")
	}
	for _, text := range []string{m.Machine, m.Branch, m.Version} {
		if !printable(text) {
			return fmt.Errorf("%.40q is not printable text of at most %d bytes", text, MaxText)
		}
	}
	if len(m.Addresses) > MaxAddresses {
		return fmt.Errorf("a machine has at most %d addresses", MaxAddresses)
	}
	for _, address := range m.Addresses {
		if err := CheckAddress(address); err != nil {
			return err
		}
	}
	return nil
}

func (d Drop) check() error {
	if d.ID == "" || !printable(d.ID) || slices.ContainsFunc(slices.Concat(d.Commits, d.Files), object.Hash.IsZero) {
		return fmt.Errorf("the drop %.40q is malformed", d.ID)
	}
	return nil
}

// printable excludes escape sequences, line breaks and the marks that reorder text in a terminal.
func printable(text string) bool {
	return len(text) <= MaxText && utf8.ValidString(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// CheckAddress says why address is not a host and port that a peer could dial, if it is not.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 32)
	if err != nil || number == 0 || number > 65535 || len(port) > 5 || !dialable(host) {
		return fmt.Errorf("%.60q is not an address like 192.168.1.20:7422 or desktop.example:7422", address)
	}
	return nil
}

func dialable(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Zone() == "" && !ip.IsUnspecified() && !ip.IsMulticast()
	}
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	return host != "" && len(host) <= MaxText && host[0] != '-' && strings.Trim(host, allowed) == ""
}
