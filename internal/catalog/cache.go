package catalog

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
)

// cacheVersion must change with the saved fields, and with any rule for what is listed or how.
const cacheVersion = "cabecao-node catalog 2\n"

const (
	// worthSaving is how many notes can be read again in the time that writing a cache takes.
	worthSaving = 32
	// rowsPerRead is how many rows are rendered in the time that reading a note takes.
	rowsPerRead = 100
)

// Save returns what the Builder knows, for Load, or nil if too little is new to be worth writing.
func (b *Builder) Save() []byte {
	if b.unsaved < worthSaving {
		return nil
	}
	out := bytes.NewBufferString(cacheVersion)
	if gob.NewEncoder(out).Encode(b.memo) != nil {
		return nil
	}
	b.unsaved = 0
	return binary.BigEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(out.Bytes()))
}

// Load takes up what Save returned. It ignores anything else.
func (b *Builder) Load(data []byte) {
	end := len(data) - crc32.Size
	if end < len(cacheVersion) || !bytes.HasPrefix(data, []byte(cacheVersion)) ||
		binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return
	}
	var loaded memo
	if gob.NewDecoder(bytes.NewReader(data[len(cacheVersion):end])).Decode(&loaded) == nil {
		b.memo, b.unsaved = loaded, 0
	}
}
