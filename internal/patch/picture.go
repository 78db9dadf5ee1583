package patch

import (
	"errors"
	"net/http"
	"slices"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
)

// Stored says where to read a file: its blob, and the path and the tree that decide its filter.
type Stored struct {
	Tree object.Hash `json:"tree"`
	Path string      `json:"path"`
	Blob object.Hash `json:"blob"`
}

// Picture is a raster picture, with its media type.
type Picture struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// ErrNoPicture is for a file that is not a raster picture, is too big, or is in Git LFS.
var ErrNoPicture = errors.New("the file is not a picture that can be shown")

const largestPicture = 20 << 20

// rasters cannot hold a script, as SVG can.
var rasters = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp"}

// ReadPicture reads a file that is a picture by its bytes, whatever its name says.
func ReadPicture(s Source, file Stored) (Picture, error) {
	filter, err := s.Contents.Filter(file.Tree, file.Path)
	if err != nil {
		return Picture{}, err
	}
	size, err := s.Store.Size(file.Blob)
	if err != nil {
		return Picture{}, err
	}
	if filter == merge.LFS || size > largestPicture {
		return Picture{}, ErrNoPicture
	}
	data, err := s.Contents.Read(file.Tree, file.Path, file.Blob)
	if err != nil {
		return Picture{}, err
	}
	mediaType := http.DetectContentType(data)
	if !slices.Contains(rasters, mediaType) || len(data) > largestPicture {
		return Picture{}, ErrNoPicture
	}
	return Picture{mediaType, data}, nil
}
