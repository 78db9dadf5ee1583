package replication

import "context"

// Probe asks the remote whether this process may read and push, and changes nothing there.
func (r *Remote) Probe(ctx context.Context) error {
	if _, _, err := r.Heads(ctx); err != nil {
		return err
	}
	runner, remote, _, err := r.reach()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	// A branch that does not exist, so that being behind is not taken for a refusal.
	_, err = runner.Run(ctx, "-c", "remote."+remote+".mirror=false", "push", "--dry-run", "--quiet", "--no-follow-tags", "--no-signed",
		"--recurse-submodules=no", "--", remote, "refs/heads/"+r.Branch+":refs/heads/cabecao/node-probe")
	return classify(err)
}
