package undo

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// TagPrefix starts the name of every restore tag, and TagRefs that of its ref.
const (
	TagPrefix = "cabecao/restore/"
	TagRefs   = "refs/tags/" + TagPrefix
)

// Point is a moment that the brain can be restored to.
type Point struct {
	// ID is the consolidation's, or empty for the tag of an upgrade. Tag is empty on other machines.
	ID     string      `json:"id"`
	Tag    string      `json:"tag"`
	Commit object.Hash `json:"commit"`
	Date   time.Time   `json:"date"`
	Title  string      `json:"title"`
}

// Name is what `restore` takes for the point.
func (p Point) Name() string { return cmp.Or(p.Tag, p.ID, p.Commit.Short()) }

// Tags gives the points that the refs under TagRefs stand for, newest first.
func Tags(refs map[string]object.Hash) []Point {
	var points []Point
	for ref, commit := range refs {
		point := Point{Tag: strings.TrimPrefix(ref, "refs/tags/"), Commit: commit}
		if id, err := ulid.ParseStrict(ref[max(0, len(ref)-idLength):]); err == nil {
			point.ID, point.Date = id.String(), id.Timestamp()
		}
		points = append(points, point)
	}
	slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(b.Tag, a.Tag) })
	return points
}

// searched is how many of the newest operations are searched for other machines' consolidations.
const searched = 5000

// Points lists the tags, and the consolidations that were made on other machines, newest first.
func (p Planner) Points(tags []Point) []Point {
	points := append([]Point{}, tags...)
	at := map[string]int{}
	for i, point := range points {
		if at[point.ID] = i; point.Date.IsZero() {
			points[i].Date = p.Graph.Get(point.Commit).Committer.When
		}
	}
	seen := 0
	for row := range p.Graph.Rows(p.Head) {
		if seen++; seen > searched {
			break
		}
		i, known := at[row.Session]
		if row.Session == "" || !known && !row.Closes() {
			continue
		} else if !known {
			i, at[row.Session], points = len(points), len(points), append(points, Point{ID: row.Session})
		}
		if row.Closes() {
			points[i].Title = Describe(row.Commit)
		}
		if points[i].Tag == "" {
			points[i].Commit, points[i].Date = row.Parents[0], row.Author.When
		}
	}
	slices.SortStableFunc(points, func(a, b Point) int { return b.Date.Compare(a.Date) })
	return points
}

// Point finds a restore point by its tag, by the id of a consolidation or any other session, or by its commit.
func (p Planner) Point(given string, tags []Point) (Point, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(given, "refs/tags/"), TagPrefix)
	matches := slices.DeleteFunc(slices.Clone(tags), func(tag Point) bool {
		return tag.Tag != TagPrefix+name && (len(name) < shortestPrefix || !strings.HasPrefix(tag.ID, strings.ToUpper(name)))
	})
	if len(matches) == 1 {
		return matches[0], nil
	}
	const seePoints = "`cabecao-node restore --list` shows the restore points."
	if len(matches) > 1 {
		return Point{}, refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", given, problem.Count(len(matches), "restore tag")).Try(seePoints)
	}
	if len(name) >= shortestPrefix && isHex(name) {
		for commit := range p.Graph.Log(p.Head) {
			if strings.HasPrefix(commit.Hash.String(), strings.ToLower(name)) {
				return Point{Commit: commit.Hash, Date: commit.Author.When}, nil
			}
		}
	}
	// Tags are never pushed, but one from another machine ends in its consolidation's id.
	id := name[strings.LastIndex(name, "-")+1:]
	rows, err := p.Session(id)
	if err != nil && (refusal.Is(err, refusal.NotFound) || len(id) < shortestPrefix) {
		return Point{}, refusal.New(refusal.NotFound, "%.120q is not a restore tag here, a consolidation's id or a commit", given).Try(seePoints)
	} else if err != nil {
		return Point{}, err
	}
	oldest := rows[len(rows)-1]
	return Point{ID: oldest.Session, Commit: oldest.Parents[0], Date: oldest.Author.When}, nil
}

// Restore plans the one commit whose files are the point's, and which names every operation since.
func (p Planner) Restore(point Point) Plan {
	plan := p.plan(p.Graph.Get(point.Commit).Tree, "", "revert: restaurar "+point.Name())
	plan.Ask, plan.Message.Restores = true, point.Commit.String()

	since := p.Graph.Range(p.Head, point.Commit)
	// A twin of something that the point already had is not since.
	var edges []object.Hash
	inside := map[object.Hash]bool{}
	for _, commit := range since {
		inside[commit.Hash] = true
		edges = append(edges, slices.DeleteFunc(slices.Clone(commit.Parents), func(h object.Hash) bool { return inside[h] })...)
	}
	named := map[oplog.ID]bool{}
	for _, edge := range edges {
		for _, commit := range p.Graph.Range(point.Commit, edge) {
			named[commit.Op] = true
		}
	}
	var machines []string
	before, now := p.Graph.At(point.Commit), p.Graph.At(p.Head)
	for _, commit := range slices.Backward(since) {
		if len(commit.Parents) == 1 && !slices.Contains(machines, commit.Writer()) {
			machines = append(machines, commit.Writer())
		}
		// A merge that cancelled an undo is named too, or that undo would not stand again.
		cancels := len(commit.Reverts) > 0 && now.Undo(commit.Op) == nil
		if named[commit.Op] || !commit.IsOperation() && !cancels || before.Undo(commit.Op) != nil {
			continue
		}
		named[commit.Op] = true
		plan.Message.Reverts = append(plan.Message.Reverts, commit.Op)
		if commit.IsOperation() {
			plan.Targets = append(plan.Targets, commit)
			plan.Message.Changes = append(plan.Message.Changes, commit.RevertLines()...)
		}
	}
	// The point may have an undo that a replay has dropped since, in favour of the same one made elsewhere.
	after := p.Graph.After(plan.Message.Reverts, p.Head)
	for _, write := range p.Graph.Touched(since...) {
		if before.Undone(write) && !after.Undone(write) {
			plan.Message.Reverts = append(plan.Message.Reverts, write)
		}
	}
	slices.Sort(machines)
	plan.Title = "Restore every machine to " + oplog.OneLine(point.Name()) + ", taking back " + problem.Count(len(since), "commit")
	if len(machines) > 0 {
		plan.Title += " from " + strings.Join(machines, ", ")
	}
	plan.Title += "."
	return plan
}
