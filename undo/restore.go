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
				return pointAfter(commit), nil
			}
		}
	}
	// Tags are never pushed, but one from another machine ends in its consolidation's id.
	id := name[strings.LastIndex(name, "-")+1:]
	rows, err := p.Session(id)
	if id != name && err != nil {
		rows, err = p.Session(name) // a session that an agent's hook named may have hyphens of its own
	}
	if err == nil {
		oldest := rows[len(rows)-1]
		return Point{ID: oldest.Session, Commit: oldest.Parents[0], Date: oldest.Author.When}, nil
	}
	var row oplog.Row
	if refusal.Is(err, refusal.NotFound) {
		row, err = p.Operation(name)
	}
	switch {
	case err == nil:
		return pointAfter(row.Commit), nil
	case refusal.Is(err, refusal.NotFound) || len(name) < shortestPrefix:
		return Point{}, refusal.New(refusal.NotFound,
			"%.120q is not a restore tag here, a commit, or the id of a session, an operation or an edit", given).Try(seePoints)
	}
	return Point{}, err
}

func pointAfter(c *oplog.Commit) Point { return Point{Commit: c.Hash, Date: c.Author.When} }

// PointAt finds the brain as it was at a time, with all that any machine had committed by then. If they were
// apart then, its commit is a merge that is made here, and only for this plan.
func (p Planner) PointAt(moment time.Time) (Point, error) {
	point, seen := Point{Date: moment}, map[object.Hash]bool{}
	var oldest *oplog.Commit
	for queue := []object.Hash{p.Head}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]], oldest = true, p.Graph.Get(queue[0])
		switch {
		case oldest.Committer.When.After(moment):
			queue = append(queue, oldest.Parents...)
		case point.Commit.IsZero():
			point.Commit = oldest.Hash
		default:
			point.Commit = p.Reconciler.Integrate(point.Commit, oldest.Hash, object.Hash{})
		}
	}
	if point.Commit.IsZero() {
		return Point{}, refusal.New(refusal.NotFound, "the brain's history begins at %s",
			oldest.Committer.When.Local().Format(time.DateTime)).Try("Give a later time.")
	}
	return point, nil
}

// RestoreNote plans the operation that gives one note the text that it had at a point. The note may have been
// renamed or deleted since, and if it was not there yet it is removed.
func (p Planner) RestoreNote(point Point, name string) (Plan, error) {
	then, brain := p.Graph.Get(point.Commit).Tree, p.Writer.Config(p.tree())
	old := name
	if !p.Graph.Entry(then, name).Exists() {
		old = cmp.Or(p.Reconciler.Files().Moves(p.Graph.Range(p.Head, point.Commit)).Reversed()[name], name)
	}
	was, is := p.Graph.Entry(then, old), p.Graph.Entry(p.tree(), name)
	switch {
	case !was.Exists() && !is.Exists():
		return Plan{}, refusal.New(refusal.NotFound, "there is no %.200q now, and there was none at %s", name, point.Name()).
			Try("Give its path in the brain. `cabecao-node history` lists what changed.")
	case was.Mode == object.Dir || is.Mode == object.Dir || brain.Generated(name):
		return Plan{}, refusal.New(refusal.InvalidArgument, "%.200q is not a note", name)
	}
	was = p.carry(then, old, was, name)
	if err := p.checkWritable(name, was); err != nil || was == is {
		return p.plan(p.tree(), ""), err
	}
	plan := p.plan(p.Writer.Edit(p.tree(), map[string]object.Entry{name: was}),
		"Restore "+oplog.OneLine(name)+" on every machine, as it was at "+oplog.OneLine(point.Name())+".",
		"revert: "+brain.Say("restaurar ", "restore ")+name+" ("+point.Name()+")")
	plan.Ask, plan.Preview = true, []string{name}
	return plan, nil
}

// Restore plans the one commit whose files are the point's, and which names every operation and edit since.
func (p Planner) Restore(point Point) Plan {
	tree := p.Graph.Get(point.Commit).Tree
	brain := p.Writer.Config(tree)
	plan := p.plan(tree, "", "revert: "+brain.Say("restaurar ", "restore ")+point.Name())
	plan.Ask, plan.Message.Restores = true, point.Commit.String()

	since, before := p.Graph.Range(p.Head, point.Commit), p.Graph.At(point.Commit)
	var machines []string
	named := map[oplog.ID]bool{}
	for _, commit := range slices.Backward(since) {
		if len(commit.Parents) == 1 && !slices.Contains(machines, commit.Writer()) {
			machines = append(machines, commit.Writer())
		}
		// A twin of something that the point already had is not since.
		twin := before.HasTwin(commit)
		// A merge that cancelled an undo is named too, or that undo would not stand again.
		if twin || named[commit.ID()] || !commit.IsOperation() && !commit.IsEdit() && len(commit.Reverts) == 0 {
			continue
		}
		named[commit.ID()] = true
		plan.Message.Reverts = append(plan.Message.Reverts, commit.ID())
		if commit.IsOperation() {
			plan.Targets = append(plan.Targets, commit)
			plan.Message.Changes = append(plan.Message.Changes, commit.RevertLines()...)
		}
	}
	// The point may have an undo that a replay has dropped since, in favour of the same one made elsewhere.
	for _, undo := range p.Graph.Range(point.Commit, p.Head) {
		for _, id := range undo.Reverts {
			if before.Undone(id) && before.Undo(id) == nil && !named[id] {
				named[id], plan.Message.Reverts = true, append(plan.Message.Reverts, id)
			}
		}
	}
	if !slices.ContainsFunc(p.Graph.Diff(p.tree(), tree), func(c object.Change) bool { return c.Path != brain.IndexMd }) {
		plan.Message = oplog.Message{}
	}
	slices.Sort(machines)
	plan.Title = "Restore every machine to " + oplog.OneLine(point.Name()) + ", taking back " + problem.Count(len(since), "commit")
	if len(machines) > 0 {
		plan.Title += " from " + strings.Join(machines, ", ")
	}
	plan.Title += "."
	return plan
}
