package merge

import "strings"

// Similarity is the share of the larger file, from 0 to 1, that is in lines which both files have,
// in any order and with any line ending. Git takes 0.5 for a rename.
func Similarity(a, b []byte) float64 {
	count := map[string]int{}
	sizeA, sizeB, common := 0, 0, 0
	for line := range strings.Lines(string(a)) {
		line = content(line)
		sizeA += len(line) + 1
		count[line]++
	}
	for line := range strings.Lines(string(b)) {
		line = content(line)
		sizeB += len(line) + 1
		if count[line] > 0 {
			count[line]--
			common += len(line) + 1
		}
	}
	if sizeA+sizeB == 0 {
		return 1
	}
	return float64(common) / float64(max(sizeA, sizeB))
}
