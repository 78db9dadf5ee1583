package object

import "fmt"

// MaxDepth is how deeply folders may nest.
const MaxDepth = 256

// Change is one file that differs between two trees.
type Change struct {
	Path     string
	From, To Entry
}

// Diff lists the files that differ, in git's order, reading only the folders that differ.
func Diff(s Store, from, to Hash) ([]Change, error) {
	var changes []Change
	err := Compare(s, from, to, func(c Change) error {
		if c.From.Mode != Dir && c.To.Mode != Dir {
			changes = append(changes, c)
		}
		return nil
	})
	return changes, err
}

// Compare visits each entry that differs, folders too, a folder after its content.
func Compare(s Store, from, to Hash, visit func(Change) error) error {
	return compare(s, "", 0, from, to, visit)
}

func compare(s Store, prefix string, depth int, from, to Hash, visit func(Change) error) error {
	if from == to {
		return nil
	}
	if depth > MaxDepth {
		return fmt.Errorf("%.80q… nests more than %d folders", prefix, MaxDepth)
	}
	old, err := ReadTree(s, from)
	if err != nil {
		return err
	}
	now, err := ReadTree(s, to)
	if err != nil {
		return err
	}
	for len(old) > 0 || len(now) > 0 {
		var a, b Named
		switch {
		case len(old) > 0 && len(now) > 0 && old[0] == now[0]: // as nearly all are
			old, now = old[1:], now[1:]
		case len(now) == 0 || len(old) > 0 && compareNames(old[0], now[0]) < 0:
			a, old = old[0], old[1:]
			b.Name = a.Name
		case len(old) == 0 || compareNames(old[0], now[0]) > 0:
			b, now = now[0], now[1:]
		default:
			a, b, old, now = old[0], now[0], old[1:], now[1:]
		}
		if a.Entry == b.Entry {
			continue
		}
		change := Change{prefix + b.Name, a.Entry, b.Entry}
		if a.Mode == Dir || b.Mode == Dir {
			if err := compare(s, change.Path+"/", depth+1, a.Hash, b.Hash, visit); err != nil {
				return err
			}
		}
		if err := visit(change); err != nil {
			return err
		}
	}
	return nil
}

// Paths lists the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}
