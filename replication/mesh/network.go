package mesh

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"cabecao-node/internal/wait"
	"cabecao-node/replication/roster"
)

// Advertised lists where peers can dial a mesh with that Config.Listen and port. A specific host gives
// only itself. Otherwise it is this machine's private addresses, since the roster may be public.
func Advertised(listen string, port int) []string {
	return advertised(listen, port, interfaceAddresses)
}

func advertised(listen string, port int, local func() []netip.Addr) (addresses []string) {
	host, _, err := net.SplitHostPort(listen)
	if err != nil {
		return nil
	}
	if ip, err := netip.ParseAddr(host); host != "" && (err != nil || !ip.IsUnspecified()) {
		return []string{net.JoinHostPort(host, strconv.Itoa(port))}
	}
	carrierGrade := netip.MustParsePrefix("100.64.0.0/10") // where Tailscale and its like live
	for _, ip := range local() {
		if (ip.IsPrivate() || carrierGrade.Contains(ip)) && len(addresses) < roster.MaxAddresses {
			addresses = append(addresses, netip.AddrPortFrom(ip, uint16(port)).String())
		}
	}
	return addresses
}

// interfaceAddresses leaves out the bridges of containers and virtual machines: every machine has the
// same addresses there, and they come and go.
func interfaceAddresses() []netip.Addr {
	var all []net.Addr
	interfaces, _ := net.Interfaces()
	for _, each := range interfaces {
		bridge := slices.ContainsFunc([]string{"docker", "br-", "veth", "virbr", "podman", "cni"},
			func(prefix string) bool { return strings.HasPrefix(each.Name, prefix) })
		if each.Flags&net.FlagUp != 0 && !bridge {
			addresses, _ := each.Addrs()
			all = append(all, addresses...)
		}
	}
	return sortedIPs(all)
}

func sortedIPs(addresses []net.Addr) (ips []netip.Addr) {
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			if ip, ok := netip.AddrFromSlice(network.IP); ok && ip.IsGlobalUnicast() {
				ips = append(ips, ip.Unmap())
			}
		}
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return slices.Compact(ips)
}

// WatchNetwork calls changed when the machine or the process has just woken, or its addresses have
// changed. It blocks until ctx ends.
func WatchNetwork(ctx context.Context, changed func()) {
	watchNetwork(ctx, 2*time.Second, changed, time.Now, func() []netip.Addr {
		addresses, _ := net.InterfaceAddrs()
		return sortedIPs(addresses)
	})
}

func watchNetwork(ctx context.Context, every time.Duration, changed func(), now func() time.Time, local func() []netip.Addr) {
	// The wall clock is the one that runs on while the machine sleeps.
	known, before := local(), now().Round(0)
	for n := 1; wait.Sleep(ctx, untilNext(every)); n++ {
		woke := (now().Round(0).Sub(before) - every).Abs() > every
		if woke || n%2 == 0 {
			if addresses := local(); woke || !slices.Equal(addresses, known) {
				known = addresses
				changed()
			}
		}
		before = now().Round(0)
	}
}
