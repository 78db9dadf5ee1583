package state

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
)

// Saved is state.json.
type Saved struct {
	Version int    `json:"version"`
	Root    string `json:"root"`
	Branch  string `json:"branch,omitempty"`
	Port    int    `json:"port,omitempty"`
	engine.SavedState
}

const stateVersion = 1

// Load reads state.json. One that is missing is empty.
func (f Folder) Load() (Saved, error) {
	s := Saved{Version: stateVersion}
	data, err := os.ReadFile(f.File("state.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if s.Version > stateVersion {
		return s, refusal.New(refusal.BadState, "%s was written by a newer cabecao-node", f.File("state.json")).
			Try("Install that release again.")
	} else if err != nil {
		return s, refusal.New(refusal.BadState, "%s cannot be read: %v", f.File("state.json"), err).
			Try("Delete it; that loses no note.")
	}
	return s, nil
}

// Save writes state.json.
func (f Folder) Save(s Saved) error {
	data, _ := json.MarshalIndent(s, "", "  ")
	return durable.Replace(f.File("state.json"), append(data, '\n'))
}

// Secret is the key that signs confirmation tokens. Any bytes will do; new ones only void old tokens.
func (f Folder) Secret() ([]byte, error) {
	secret, err := os.ReadFile(f.File("tokens.key"))
	if err == nil && len(secret) >= 16 {
		return secret, nil
	}
	secret = []byte(rand.Text())
	return secret, durable.Replace(f.File("tokens.key"), secret)
}
