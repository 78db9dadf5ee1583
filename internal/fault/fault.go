// Package fault names the places where a test may make the node fail or die.
package fault

// Point is one such place.
type Point string

// The points, each just before the step that it names.
const (
	WriteObjects Point = "write-objects"
	FlushObjects Point = "flush-objects"
	WriteMark    Point = "write-mark"
	RenameMark   Point = "rename-mark"
	Send         Point = "send"
	Push         Point = "push"
	ReadFile     Point = "read-file"
	StageFile    Point = "stage-file"
	WritePlan    Point = "write-plan"
	SwapFile     Point = "swap-file"
	WriteIndex   Point = "write-index"
	MoveBranch   Point = "move-branch"
	FinishMove   Point = "finish-move"
	SweepFile    Point = "sweep-file"
)

// All lists the points.
var All = []Point{WriteObjects, FlushObjects, WriteMark, RenameMark, Send, Push, ReadFile, StageFile, WritePlan,
	SwapFile, WriteIndex, MoveBranch, FinishMove, SweepFile}

// Hook is asked at each point, from any goroutine, whether to fail. The nil Hook never does.
type Hook func(Point) error

// At returns the failure to act out at p, if any.
func (h Hook) At(p Point) error {
	if h == nil {
		return nil
	}
	return h(p)
}
