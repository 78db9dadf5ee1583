package history

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"

	"github.com/natefinch/atomic"
)

// savedAfter is how many commits or versions a cache may lack before it is written again.
const savedAfter = 200

// writeCache replaces a file with its format's name, a checksum and the data.
func writeCache(file, format string, data []byte) {
	whole := slices.Concat(binary.BigEndian.AppendUint32([]byte(format), crc32.ChecksumIEEE(data)), data)
	_ = atomic.WriteFile(file, bytes.NewReader(whole)) // without it, the next call is only slower
}

// readCache returns nothing for a file that is missing, damaged or in another format.
func readCache(file, format string) []byte {
	whole, _ := os.ReadFile(file)
	rest, known := bytes.CutPrefix(whole, []byte(format))
	if !known || len(rest) < crc32.Size || binary.BigEndian.Uint32(rest) != crc32.ChecksumIEEE(rest[crc32.Size:]) {
		return nil
	}
	return rest[crc32.Size:]
}
