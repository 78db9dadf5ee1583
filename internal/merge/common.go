package merge

import "bytes"

// block is how much is compared in one call before going byte by byte.
const block = 512

// CommonPrefix is the length in bytes of the newline-terminated lines that both texts start with.
func CommonPrefix(a, b []byte) int {
	n, limit := 0, min(len(a), len(b))
	for n+block <= limit && bytes.Equal(a[n:n+block], b[n:n+block]) {
		n += block
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return bytes.LastIndexByte(a[:n], '\n') + 1
}

// CommonSuffix is the length in bytes of the lines that both texts end with.
func CommonSuffix(a, b []byte) int {
	i, j := len(a), len(b)
	for min(i, j) >= block && bytes.Equal(a[i-block:i], b[j-block:j]) {
		i, j = i-block, j-block
	}
	for min(i, j) > 0 && a[i-1] == b[j-1] {
		i, j = i-1, j-1
	}
	if (i == 0 || a[i-1] == '\n') && (j == 0 || b[j-1] == '\n') {
		return len(a) - i
	}
	_, whole, _ := bytes.Cut(a[i:], []byte("\n"))
	return len(whole)
}
