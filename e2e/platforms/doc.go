// Package platforms tests the program under Wine, and on a file system that ignores letter case. Its tests have
// the build tag `platforms`, and need root and what .ci/platform-tools installs. .ci/platforms runs them.
package platforms
