package object

import (
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
)

// Signature is who made a commit, and when.
type Signature = gitobject.Signature

// Commit is a git commit.
type Commit struct {
	Tree              Hash
	Parents           []Hash
	Author, Committer Signature
	Message           string
}

// ReadCommit decodes a commit.
func ReadCommit(s Store, h Hash) (Commit, error) {
	data, err := Read(s, KindCommit, h)
	if err != nil {
		return Commit{}, err
	}
	var encoded plumbing.MemoryObject
	encoded.SetType(KindCommit)
	_, _ = encoded.Write(data)
	var decoded gitobject.Commit
	if err := decoded.Decode(&encoded); err != nil {
		return Commit{}, fmt.Errorf("commit %s is malformed: %w", h, err)
	}
	if decoded.TreeHash.IsZero() {
		return Commit{}, fmt.Errorf("commit %s is malformed: it has no tree", h)
	}
	commit := Commit{Tree: Hash(decoded.TreeHash), Author: decoded.Author, Committer: decoded.Committer, Message: decoded.Message}
	for _, parent := range decoded.ParentHashes {
		commit.Parents = append(commit.Parents, Hash(parent))
	}
	return commit, nil
}

// WriteCommit stores a commit, unsigned.
func WriteCommit(s Store, c Commit) (Hash, error) {
	commit := gitobject.Commit{TreeHash: plumbing.Hash(c.Tree), Author: c.Author, Committer: c.Committer, Message: c.Message}
	for _, parent := range c.Parents {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.Hash(parent))
	}
	var encoded plumbing.MemoryObject
	if err := commit.Encode(&encoded); err != nil {
		return Hash{}, err
	}
	reader, _ := encoded.Reader()
	data := make([]byte, encoded.Size())
	_, _ = reader.Read(data)
	return s.Write(KindCommit, data)
}
