package mesh

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/wait"
	"cabecao-node/replication/roster"
)

const (
	seenVersion   = 1
	seenAddresses = 4
	seenFor       = 30 * 24 * time.Hour
)

type seenFile struct {
	Version int                     `json:"version"`
	Peers   map[roster.Key]sighting `json:"peers"`
}

// sighting is when a peer was last heard, and the addresses at which dialling it last worked.
type sighting struct {
	Last      time.Time            `json:"last,omitzero"`
	Addresses map[string]time.Time `json:"addresses,omitempty"`
}

func (s *sighting) oldestFirst() []string {
	return slices.SortedFunc(maps.Keys(s.Addresses), func(a, b string) int { return s.Addresses[a].Compare(s.Addresses[b]) })
}

func (s *sighting) newest() string {
	if addresses := s.oldestFirst(); len(addresses) > 0 {
		return addresses[len(addresses)-1]
	}
	return ""
}

func (s *sighting) reachedAt(address string) {
	if s.Addresses == nil {
		s.Addresses = map[string]time.Time{}
	}
	delete(s.Addresses, address)
	s.keep(seenAddresses - 1)
	s.Addresses[address] = time.Now()
}

// keep forgets all but the n newest addresses, and those that are no longer recent.
func (s *sighting) keep(n int) {
	for _, address := range s.oldestFirst() {
		if len(s.Addresses) > n || time.Since(s.Addresses[address]) > seenFor || roster.CheckAddress(address) != nil {
			delete(s.Addresses, address)
		}
	}
}

// readSeen returns nothing for a file that it cannot use: these are only hints.
func readSeen(path string) map[roster.Key]sighting {
	var file seenFile
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &file) != nil || file.Version != seenVersion {
		return nil
	}
	for _, seen := range file.Peers {
		seen.keep(seenAddresses)
	}
	return file.Peers
}

// LastSeen reads from a Config.SeenFile when each peer was last heard, for when no mesh is running.
func LastSeen(seenFile string) map[roster.Key]time.Time {
	times := map[roster.Key]time.Time{}
	for key, seen := range readSeen(seenFile) {
		times[key] = seen.Last
	}
	return times
}

// keepSeen writes the file shortly after a peer has come or gone, and when the mesh closes.
func (m *Mesh) keepSeen() {
	for m.ctx.Err() == nil {
		select {
		case <-m.ctx.Done():
		case <-m.seenChanged:
			wait.Sleep(m.ctx, 2*time.Second)
		}
		m.mu.Lock()
		select {
		case <-m.seenChanged:
		default:
		}
		file := seenFile{Version: seenVersion, Peers: map[roster.Key]sighting{}}
		for _, p := range m.peers {
			if !p.seen.Last.IsZero() {
				file.Peers[p.key] = p.seen
			}
		}
		data, _ := json.Marshal(file)
		m.mu.Unlock()
		if len(file.Peers) == 0 {
			continue
		}
		if err := durable.Replace(m.config.SeenFile, data); err != nil {
			m.config.Log.Warn("could not save the peers' addresses", "error", err)
		}
	}
}
