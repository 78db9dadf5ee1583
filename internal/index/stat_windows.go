package index

// statOf declines: what git records of a file differs between its builds for Windows.
func statOf(string) (stat, error) { return stat{}, errDeclined }
