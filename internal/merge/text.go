package merge

// Text is the Content for any file: the one merge that joining, undo and redo use.
func Text(_ string, base, ours, theirs []byte) (merged []byte, clean bool) {
	if merged, clean = Lines(base, ours, theirs); !clean {
		merged = Prefer(base, ours, theirs)
	}
	return merged, clean
}
