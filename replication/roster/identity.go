package roster

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cabecao-node/internal/durable"
)

// Key is a node's Ed25519 public key in lower-case base32. It has no fixed prefix, so its first few
// characters tell machines apart.
type Key string

const keyLength = 52

func keyEncoding() *base32.Encoding { return base32.StdEncoding.WithPadding(base32.NoPadding) }

// KeyOf spells a public key.
func KeyOf(public ed25519.PublicKey) Key {
	return Key(strings.ToLower(keyEncoding().EncodeToString(public)))
}

// Public returns the key's bytes, or nil if k is not the one spelling of a key.
func (k Key) Public() ed25519.PublicKey {
	if len(k) != keyLength {
		return nil
	}
	public, err := keyEncoding().DecodeString(strings.ToUpper(string(k)))
	if err != nil || len(public) != ed25519.PublicKeySize || KeyOf(public) != k {
		return nil
	}
	return public
}

// Short is the abbreviation shown to people.
func (k Key) Short() string { return string(k[:min(len(k), 8)]) }

// Verify reports whether the key's owner signed message for that purpose.
func (k Key) Verify(purpose string, message, signature []byte) bool {
	public := k.Public()
	return public != nil && ed25519.Verify(public, signable(purpose, message), signature)
}

// signable keeps a signature made for one purpose from being good for another, or for TLS.
func signable(purpose string, message []byte) []byte {
	return append([]byte("cabecao-node "+purpose+"\x00"), message...)
}

// Identity is a node's private key.
type Identity struct {
	private ed25519.PrivateKey
	key     Key
}

// identityFile repeats the public key so that a damaged seed is noticed, not taken for a new machine.
type identityFile struct {
	Version int    `json:"version"`
	Key     Key    `json:"key"`
	Seed    []byte `json:"seed"`
}

// NewIdentity makes an identity that is stored nowhere.
func NewIdentity() *Identity {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed)
	return identityOf(seed)
}

func identityOf(seed []byte) *Identity {
	private := ed25519.NewKeyFromSeed(seed)
	return &Identity{private: private, key: KeyOf(private.Public().(ed25519.PublicKey))}
}

// LoadIdentity reads the identity at path, first creating one if there is no file.
func LoadIdentity(path string) (*Identity, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := NewIdentity().Save(path); err != nil {
			return nil, fmt.Errorf("creating the node's key: %w", err)
		}
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the node's key: %w", err)
	}
	var file identityFile
	if err := decode(data, &file); errors.Is(err, ErrVersion) {
		return nil, fmt.Errorf("reading the node's key %s: %w", path, err)
	}
	if len(file.Seed) == ed25519.SeedSize {
		if id := identityOf(file.Seed); id.key == file.Key {
			return id, nil
		}
	}
	return nil, fmt.Errorf("the node's key %s is damaged: delete it to enrol this machine under a new key", path)
}

// Save writes the identity unless path has one. It links a finished file into place, so
// that processes that race agree on one key.
func (i *Identity) Save(path string) error {
	data, _ := json.Marshal(identityFile{Version: formatVersion, Key: i.key, Seed: i.private.Seed()})
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + i.key.Short()
	if err := durable.Create(draft, data, 0o600); err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		// Some file systems have no hard links.
		if err := os.Rename(draft, path); err != nil {
			return err
		}
	}
	return durable.Sync(filepath.Dir(path))
}

// Key is the public half.
func (i *Identity) Key() Key { return i.key }

// Sign signs message for one purpose; Key.Verify checks it.
func (i *Identity) Sign(purpose string, message []byte) []byte {
	return ed25519.Sign(i.private, signable(purpose, message))
}

// Signer is the private key as TLS needs it.
func (i *Identity) Signer() crypto.Signer { return i.private }
