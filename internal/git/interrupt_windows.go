package git

import "os"

func interrupt(p *os.Process) error { return p.Kill() }
