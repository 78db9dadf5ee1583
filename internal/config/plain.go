package config

const (
	// PlainFileName marks a folder of notes as a brain without Cabeção. It counts only where FileName is not.
	PlainFileName = ".cabecao-node.json"
	// PlainFile is what a new plain brain has under that name.
	PlainFile = "{\n  \"version\": 1\n}\n"
)

// PlainBrain is the settings of a plain brain.
func PlainBrain() Brain {
	brain := Default()
	brain.Plain, brain.NoteDirs, brain.IndexMd = true, []string{"."}, ""
	return brain
}

// parsePlain reads .cabecao-node.json. Unknown keys are ignored.
func parsePlain(data []byte) (Brain, error) {
	file, err := readJSON(PlainFileName, data)
	if err == nil {
		err = file.optional("version", checkVersion)
	}
	return PlainBrain(), err
}
