package config

import "fmt"

const (
	// PlainFileName marks a folder of notes as a brain without Cabeção. It counts only where FileName is not.
	PlainFileName = ".cabecao-node.json"
	// PlainFile is what a new plain brain has under that name.
	PlainFile = "{\n  \"version\": 1\n}\n"

	knownPlainVersion = 1
)

// PlainBrain is the settings of a plain brain.
func PlainBrain() Brain {
	brain := Default()
	brain.Plain, brain.NoteDirs, brain.IndexMd = true, []string{"."}, ""
	return brain
}

// parsePlain reads .cabecao-node.json. Unknown keys are ignored.
func parsePlain(data []byte) (Brain, error) {
	file := newJSONFile(PlainFileName, data)
	head := struct {
		Version float64 `json:"version"`
	}{knownPlainVersion}
	err := file.decode(&head)
	switch {
	case err != nil:
	case head.Version > knownPlainVersion:
		err = file.errorAt("version", fmt.Errorf("is %v: %w", head.Version, ErrSchemaTooNew))
	case head.Version < knownPlainVersion:
		err = file.errorAt("version", fmt.Errorf("is %v, but the first version is 1", head.Version))
	}
	return PlainBrain(), err
}
