package doctor

import (
	"os"
	"path/filepath"
	"strings"

	"cabecao-node/node/api"
)

// iCloudDrive is where macOS keeps it, in the home folder.
const iCloudDrive = "Library/Mobile Documents/com~apple~CloudDocs"

// isDesktopOrDocumentsInICloud knows that option by its trace: the folder stays where it is, and iCloud Drive gets
// a link to it.
func isDesktopOrDocumentsInICloud(dir string) bool {
	own, err := os.Stat(dir)
	linked, linkErr := os.Stat(filepath.Join(filepath.Dir(dir), iCloudDrive, filepath.Base(dir)))
	return err == nil && linkErr == nil && os.SameFile(own, linked)
}

// protectedFolder warns of a place that a service may not read just because the terminal may.
func protectedFolder(home, root string) []Finding {
	for _, dir := range []string{home + "/Desktop", home + "/Documents", home + "/Downloads", "/Volumes"} {
		if strings.HasPrefix(root+"/", dir+"/") {
			return []Finding{found("access", Warning, "macOS lets a service into %s only with your consent.", dir).
				fix("Allow cabecao-node in System Settings > Privacy & Security > Files & Folders, " +
					"or move the brain to ~/brain.")}
		}
	}
	return nil
}

// localNetwork explains the error that macOS 15 and later give a program that may not use the local network.
func localNetwork(others []api.Machine) []Finding {
	for _, m := range others {
		for address, failure := range m.Failures {
			if !m.Online && strings.Contains(failure, "no route to host") {
				return []Finding{found("access", Warning, "There is no route to %s at %s. If it is awake, "+
					"macOS may be keeping the node off the local network.",
					m.Machine, address).
					fix("Allow cabecao-node in System Settings > Privacy & Security > Local Network. " +
						"If it is not listed, give both nodes the same --nats URL.")}
			}
		}
	}
	return nil
}
