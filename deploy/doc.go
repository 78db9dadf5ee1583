// Package deploy holds the image, the compose files' parts and the NATS configuration. Its tests, behind
// the build tag `deploy`, need Linux, root, Docker with Compose, debootstrap, nfpm, nats-server and man.
package deploy
