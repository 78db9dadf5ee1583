package claims

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"

	"cabecao-node/replication/roster"
)

// formatVersion is the first byte of every request, reply, command and snapshot.
const formatVersion = 1

var (
	errOtherGroup = errors.New("not in that Raft group")
	errMalformed  = errors.New("malformed Raft request")

	msgpack codec.MsgpackHandle
)

func encode(value any) []byte {
	var data []byte
	codec.NewEncoderBytes(&data, &msgpack).MustEncode(value)
	return append([]byte{formatVersion}, data...)
}

func decode(data []byte, into any) error {
	if len(data) == 0 || data[0] != formatVersion {
		return errors.New("unknown version of Raft message")
	}
	return codec.NewDecoderBytes(data[1:], &msgpack).Decode(into)
}

// request has one of its pointers set.
type request struct {
	Group    string
	Append   *raft.AppendEntriesRequest   `codec:",omitempty"`
	PreVote  *raft.RequestPreVoteRequest  `codec:",omitempty"`
	Vote     *raft.RequestVoteRequest     `codec:",omitempty"`
	Install  *raft.InstallSnapshotRequest `codec:",omitempty"`
	Snapshot []byte                       `codec:",omitempty"`
	Command  *command                     `codec:",omitempty"`
}

// request sends nothing once the store has failed, since Raft then believes things that are not on disk.
func (r *replica) request(ctx context.Context, to roster.Key, req request, reply any) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	req.Group = r.id
	data, err := r.network.Request(ctx, to, Kind, encode(req))
	if err != nil {
		return err
	}
	return decode(data, reply)
}

func (r *replica) handle(from roster.Key, data []byte) ([]byte, error) {
	var req request
	if err := decode(data, &req); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	if req.Group != r.id || !slices.Contains(r.members, from) {
		return nil, errOtherGroup
	}
	if req.Command != nil {
		if err := req.Command.check(); err != nil {
			return nil, err
		}
		holder, err := r.propose(r.ctx, from, *req.Command)
		return encode(holder), err
	}

	call := req.call()
	if call == nil || string(call.GetRPCHeader().ID) != string(from) {
		return nil, errMalformed
	}
	replies := make(chan raft.RPCResponse, 1)
	select {
	case r.incoming <- raft.RPC{Command: call, Reader: bytes.NewReader(req.Snapshot), RespChan: replies}:
	case <-r.ctx.Done():
		return nil, errOtherGroup
	}
	select {
	case reply := <-replies:
		if r.ctx.Err() == nil {
			return encode(reply.Response), reply.Error
		}
	case <-r.ctx.Done():
	}
	return nil, errOtherGroup
}

// call returns nil for what Raft would panic on. The membership never changes, so the only configuration
// that is ever sent is in a snapshot.
func (req request) call() raft.WithRPCHeader {
	switch {
	case req.Append != nil:
		for i, entry := range req.Append.Entries {
			if entry == nil || entry.Index != req.Append.PrevLogEntry+uint64(i)+1 ||
				entry.Index > 1 && entry.Type != raft.LogCommand && entry.Type != raft.LogNoop && entry.Type != raft.LogBarrier {
				return nil
			}
		}
		return req.Append
	case req.PreVote != nil:
		return req.PreVote
	case req.Vote != nil:
		return req.Vote
	case req.Install != nil && codec.NewDecoderBytes(req.Install.Configuration, &msgpack).Decode(new(raft.Configuration)) == nil:
		return req.Install
	}
	return nil
}

// transport is a raft.Transport with pre-vote. A server's id and address are both its key.
type transport struct{ *replica }

var _ raft.WithPreVote = transport{}

func (t transport) call(to raft.ServerID, req request, reply any) error {
	ctx, cancel := context.WithTimeout(t.ctx, t.pace.call)
	defer cancel()
	return t.request(ctx, roster.Key(to), req, reply)
}

// AppendEntries waits, while the term lasts, for a follower that is offline. After failures Raft would
// back off, and leave it behind for ten seconds once it is back.
func (t transport) AppendEntries(to raft.ServerID, _ raft.ServerAddress, args *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	for !t.network.Online(roster.Key(to)) && t.ctx.Err() == nil && t.raft.State() == raft.Leader && t.raft.CurrentTerm() == args.Term {
		select {
		case <-t.ctx.Done():
		case <-time.After(time.Until(time.Now().Truncate(t.pace.tick).Add(t.pace.tick))): // all wake together
		}
	}
	return t.call(to, request{Append: args}, reply)
}

func (t transport) RequestPreVote(to raft.ServerID, _ raft.ServerAddress, args *raft.RequestPreVoteRequest, reply *raft.RequestPreVoteResponse) error {
	return t.call(to, request{PreVote: args}, reply)
}

func (t transport) RequestVote(to raft.ServerID, _ raft.ServerAddress, args *raft.RequestVoteRequest, reply *raft.RequestVoteResponse) error {
	return t.call(to, request{Vote: args}, reply)
}

func (t transport) InstallSnapshot(to raft.ServerID, _ raft.ServerAddress, args *raft.InstallSnapshotRequest, reply *raft.InstallSnapshotResponse, from io.Reader) error {
	data, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	return t.call(to, request{Install: args, Snapshot: data}, reply)
}

func (transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (transport) TimeoutNow(raft.ServerID, raft.ServerAddress, *raft.TimeoutNowRequest, *raft.TimeoutNowResponse) error {
	return errors.ErrUnsupported
}

func (t transport) Consumer() <-chan raft.RPC     { return t.incoming }
func (t transport) LocalAddr() raft.ServerAddress { return raft.ServerAddress(t.self) }
func (transport) EncodePeer(_ raft.ServerID, address raft.ServerAddress) []byte {
	return []byte(address)
}
func (transport) DecodePeer(data []byte) raft.ServerAddress { return raft.ServerAddress(data) }
func (transport) SetHeartbeatHandler(func(raft.RPC))        {}
